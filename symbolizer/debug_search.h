/* Finds a binary's debug files in the places where gdb looks. It follows paths named inside files: for clients only. */
#pragma once

#include "base/error.h"

/* An array of paths: binary, then whichever exist of its separate debug file (debug, unless that is NULL), its dwz alt
 * file and its .dwp package. */
GPtrArray *debug_search(const char *binary, const char *debug, GError **error);

/* Where a .dwo file is now, given the path that the compiler recorded; NULL if it is not found. */
char *debug_search_split(const char *binary, const char *recorded);
