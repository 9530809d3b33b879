/* anneal-sampler's command line. */
#pragma once

#include "base/http_client.h"
#include "wire/batch.h"

typedef struct {
    char *service; /* NULL: the program's name, or on a whole host each process's own */
    char **labels; /* KEY=VALUE */
    int frequency, interval_s;
    SampleSource best_source, worst_source;
    char *output;
    HttpClientOptions server;
    int pid;
    char **command;
    gboolean stacks, off_cpu;
    char **counters;
    uint32_t runtimes; /* as in wire/runtimes.h */
    char *spool;       /* NULL: the default */
    int spool_mb;
    gboolean no_work;
    char **metrics_paths; /* that the server may have it read, besides /metrics */

    /* For a whole host only. */
    char *cgroup;
    gboolean dormant, upload_binaries;
    int heartbeat_s, max_frequency, max_seconds;
    double cpu_budget; /* percent of all the CPUs */

    gboolean version, check;
} Settings;

bool settings_parse(Settings *settings, char **argv, GError **error);
void settings_clear(Settings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)

static inline bool settings_whole_host(const Settings *settings)
{
    return !settings->pid && !settings->command;
}

/* A new table of --label's keys and values, which owns them. */
GHashTable *settings_labels(const Settings *settings);
