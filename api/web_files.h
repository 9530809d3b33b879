/* The web pages, which the build compiles from api/web/ and puts into the program. */
#pragma once

typedef struct {
    const char *name, *media_type;
    const char *start, *end;
} WebFile;

#define WEB_PAGE "index.html"

/* NULL if there is no such file. */
const WebFile *web_file_find(const char *name);
