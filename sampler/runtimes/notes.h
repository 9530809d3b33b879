/* The notes that the kernel has sent lately, by key. */
#pragma once

#include <bpf_runtimes/shared.h>
#include <stdint.h>

#include "base/error.h"

typedef struct Notes Notes;

Notes *notes_new(void);
void notes_free(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_free)

/* Returns true if it has begun a new generation, so that the kernel must send again each note that is still needed. */
bool notes_add(Notes *notes, const NoteRecord *record);
/* NULL if there is none. It may lack its end, and lasts until the next is added. */
const GByteArray *notes_find(const Notes *notes, uint64_t key);
