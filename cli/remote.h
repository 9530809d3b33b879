/* What the subcommands that talk to a server share. */
#pragma once

#include "base/http_client.h"
#include "cli/options.h"

/* For work that grows with the data, such as indexing or a first profile. */
enum { REMOTE_LONG_PATIENCE_S = 1800 };

/* options_parse with --server and --token-file, and then a client for them. */
HttpClient *remote_parse(const CommandHelp *help, const GOptionEntry *entries, int *argc, char ***argv, GError **error);

/* A path with each part escaped: remote_path("/v1/binaries", name, "pin", NULL). */
GString *remote_path(const char *prefix, ...) G_GNUC_NULL_TERMINATED;

/* http_client_send, showing progress while the server prepares what, such as "the profile". */
GBytes *remote_fetch(HttpClient *client, const HttpRequest *request, const char *what, GError **error);

/* Takes path and body; body may be NULL. Shows progress while it waits. */
json_t *remote_call(HttpClient *client, const char *method, GString *path, json_t *body, GError **error);
