/* Turns the files of one build into an index, in a child process that has limits and can open no file.
 * Any thread may call this; the child is the calling program, started again. */
#pragma once

#include "symbolizer/sym_index.h"

/* Zero selects the default. */
typedef struct {
    uint64_t memory_bytes; /* decompressed sections included; default: half of the machine's memory */
    unsigned seconds;      /* default: 600 */
    unsigned threads;      /* default: one for each processor */
    bool may_be_unnamed;   /* take a lone debug file that has no id, and leave the index's empty */
} IndexerLimits;

/* paths ends with NULL. Its first file names the build: the binary if it is at hand, else the debug file. The others
 * come in any order and are recognized by their content: the debug file, a dwz alt file, .dwo and .dwp files.
 * No path named inside a file is opened. What is missing is no failure: the index holds what there was, and its
 * SymIndexInfo says what to add (missing_alt, missing_split_units).
 *
 * Replaces index_path atomically. limits may be NULL. Fails with INVALID for a damaged file or one of another build,
 * and with TOO_LARGE at a limit. Messages name a file by its base name. */
bool indexer_run(const char *const *paths, const char *index_path, const IndexerLimits *limits, GError **error);
