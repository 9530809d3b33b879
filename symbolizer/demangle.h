/* C++ and Rust names as people write them. A crafted name can exhaust the demangler's time or stack, so
 * outside the indexer's child it is given only names that the child has already got through. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets out to the name in llvm-symbolizer's spelling. False if it is not mangled or would outgrow max_length. */
bool demangle(const char *name, size_t max_length, GString *out);

/* A profile's name for a function as people write it, or as it is if that is too long. Valid UTF-8; the caller frees
 * it. */
char *demangle_for_report(const char *name);
