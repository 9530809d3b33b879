/* Where to count a function's calls. */
#pragma once

#include "symbolizer/sym_index.h"

/* function is a linkage name, or a demangled one with or without its parameters. Fails with ANNEAL_ERROR_INVALID unless
 * every call passes one address: were some inlined in just one build, that build would seem to do less work. */
bool function_entry_find(const SymIndex *index, const char *function, uint64_t *address, GError **error);
