/* Where one build of V8 keeps things, by the v8dbg_ constants that Node.js exports for debuggers. */
#pragma once

#include <bpf_runtimes/v8_shared.h>

#include "base/elf_file.h"

/* Offsets in bytes, and type numbers. */
typedef struct {
    V8Facts facts;
    int32_t scope_type, script_type;
    int32_t scope_first_local; /* in words after the map */
} V8Layout;

/* Returns false with no error if the file does not hold V8. */
bool v8_layout_read(Elf *elf, V8Layout *layout, GError **error);
