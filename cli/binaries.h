/* Which builds the paths given to `anneal register` hold, and the name that each goes under. */
#pragma once

#include "base/build_id.h"

typedef struct {
    BuildId id;
    bool id_is_derived;
    char *binary, *debug; /* either may be NULL */
    char *name;
} FoundBuild;

/* A GPtrArray of FoundBuild. paths ends with NULL; directories are searched for programs and libraries, and debug
 * files are paired with their binaries. Builds of one program get name; several programs get name.FILE each. */
GPtrArray *binaries_find(const char *name, char **paths, GError **error);

/* What a file is to its build, in the words of docs/http.md: "binary", "debug", "alt" or "split". */
const char *binaries_role(const char *path);
