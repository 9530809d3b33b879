/* Lists of KEY=VALUE terms, separated by commas. A comma inside a term is written after a backslash. Any other
 * backslash stands for itself, since cgroups' names are full of them. */
#pragma once

#include "base/error.h"

/* Takes NULL as an empty list. */
GStrv terms_split(const char *text);
/* The list that splits into these terms, but for white space at their ends. NULL gives NULL. */
char *terms_join(char *const *terms);
