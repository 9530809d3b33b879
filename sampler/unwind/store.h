/* Keeps unwind tables in the kernel's maps: one for each build, however many files hold it. */
#pragma once

#include "sampler/code_file.h"

/* Descriptors of the maps in bpf/unwind.c, borrowed. */
typedef struct {
    int files, chunks, rules;
} UnwindMaps;

typedef struct UnwindStore UnwindStore;

UnwindStore *unwind_store_new(UnwindMaps maps);
void unwind_store_free(UnwindStore *store);

/* Compiles and loads the file's table, unless its build has one. If there is no room for it, stacks end in that file.
 */
void unwind_store_add(UnwindStore *store, uint32_t number, const CodeFile *file);
void unwind_store_remove(UnwindStore *store, uint32_t number);
