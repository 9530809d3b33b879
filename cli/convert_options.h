/* The command line of `anneal convert`, which also takes the usual flags of llvm-profgen and create_llvm_prof. */
#pragma once

#include "pgo/format.h"

typedef struct {
    GPtrArray *inputs; /* paths */
    char *binary, *debug, *output, *recorded_name, *newer_build;
    const ProfileFormat *format; /* NULL for the one that the binary's compiler reads */
    int pid;
    gboolean trim, ignore_build_id;
    gboolean has_profgen_counts, use_offset;
} ConvertOptions;

ConvertOptions *convert_options_parse(int argc, char **argv, GError **error);
void convert_options_free(ConvertOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ConvertOptions, convert_options_free)
