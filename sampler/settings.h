/* anneal-sampler's command line. */
#pragma once

#include "base/http_client.h"
#include "wire/batch.h"

typedef struct {
    char *service; /* NULL: the program's name */
    char **labels; /* KEY=VALUE */
    int frequency, interval_s;
    SampleSource best_source, worst_source;
    char *output;
    HttpClientOptions server;
    int pid;
    char **command;
    gboolean version;
} Settings;

bool settings_parse(Settings *settings, char **argv, GError **error);
void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)
