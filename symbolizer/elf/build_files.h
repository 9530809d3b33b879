/* Sorts the files of one build by what they hold, and checks that they belong together. */
#pragma once

#include "base/build_id.h"
#include "symbolizer/elf/input.h"

/* Borrows every input. */
typedef struct {
    BuildId id;
    ElfInput *main;   /* the first file */
    ElfInput *debug;  /* the one with the most DWARF; may be main */
    ElfInput *binary; /* the one with the code, or NULL; may be main or debug */
    ElfInput *alt;    /* or NULL */
    BuildId missing_alt;
    GPtrArray *splits; /* .dwo and .dwp files */
} BuildFiles;

bool build_files_sort(BuildFiles *files, const GPtrArray *inputs, GError **error);
void build_files_clear(BuildFiles *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BuildFiles, build_files_clear)

/* Fails unless other is main's debug file or binary. */
bool build_files_check_pair(const ElfInput *main, const ElfInput *other, GError **error);
