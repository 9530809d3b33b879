/* Downloads from one debuginfod server. libdebuginfod is configured through the environment alone, so each download
 * is a child process: this program, started again with DEBUGINFOD_CHILD_COMMAND. */
#pragma once

#include <stdatomic.h>

#include "base/build_id.h"

#define DEBUGINFOD_CHILD_COMMAND "debuginfod-child"

typedef struct {
    char *url;
    char *name;         /* the URL without its credentials, for people and the database */
    char *headers_file; /* request headers, one a line; may be NULL */
    bool is_public;     /* others can see what is asked of it */
} Upstream;

/* text is URL[,public][,headers=FILE]. The distributions' servers are public without saying so. */
Upstream *upstream_parse(const char *text, GError **error);
void upstream_free(Upstream *upstream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upstream, upstream_free)

/* Downloads "debuginfo" or "executable" to path, unchecked, using its directory for scratch. Fails with
 * ANNEAL_ERROR_NOT_FOUND only if the server said so itself, and otherwise with ANNEAL_ERROR_UNAVAILABLE. */
bool debuginfod_download(const Upstream *upstream, const char *build_id, const char *kind, const char *path,
                         const atomic_bool *cancelled, GError **error);

/* The child's side, as a subcommand. */
bool debuginfod_child_main(int argc, char **argv, GError **error);
