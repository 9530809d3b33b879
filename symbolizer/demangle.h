/* C++ and Rust names as people write them. Only the indexer's child calls this, since a crafted name can exhaust
 * the demangler's time or stack. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets out to the name in llvm-symbolizer's spelling. False if it is not mangled or would outgrow max_length. */
bool demangle(const char *name, size_t max_length, GString *out);
