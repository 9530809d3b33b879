/* Everything that a server can be told. */
#pragma once

#include "api/http_server.h"
#include "cli/options.h"

typedef struct {
    ServiceConfig service;
    HttpConfig http;
    char **debuginfod;
    const char *log_format, *duties;
    GPtrArray *texts; /* owns the strings above */
} ServerSettings;

bool server_settings_parse(ServerSettings *settings, const CommandHelp *help, int *argc, char ***argv, GError **error);
/* For a command that needs only --data, --database and --blobs, and sees for itself which of them it has. more are
 * its other options. */
bool server_settings_parse_place(ServerSettings *settings, const CommandHelp *help, const GOptionEntry *more, int *argc,
                                 char ***argv, GError **error);
void server_settings_clear(ServerSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServerSettings, server_settings_clear)
