/* Indexes of binaries on this machine. This follows paths named inside files, so it is for clients only. */
#pragma once

#include "symbolizer/sym_index.h"

/* The paths for indexer_run: binary, then all that was found of its debug file (debug if it is not NULL, else by
 * build-id or .gnu_debuglink), dwz alt file, and .dwp or .dwo files. The caller frees the result with g_strfreev. */
char **local_index_find_files(const char *binary, const char *debug, GError **error);

/* The index of those files, from the cache under XDG_CACHE_HOME, which is filled or renewed as needed. */
SymIndex *local_index_open(const char *binary, const char *debug, GError **error);
/* The same, but it also takes a lone debug file that has no id. */
SymIndex *local_index_open_for_lookups(const char *binary, const char *debug, GError **error);
