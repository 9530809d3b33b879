#include "cli/server_settings.h"

#include <string.h>

#include "base/http_client.h"
#include "base/log.h"
#include "cli/settings.h"
#include "service/replica.h"
#include "symbolizer/debuginfod.h"

#define AT(field) offsetof(ServerSettings, field)

/* docs/operating.md names each. */
/* clang-format off */
static const Setting table[] = {
    {"data", SETTING_TEXT, AT(service.data_directory), NULL, "Where to keep everything, admin.token included", "DIR"},
    {"database", SETTING_TEXT, AT(service.database), NULL, "A PostgreSQL to use (default: a private one)", "URL"},
    {"blobs", SETTING_TEXT, AT(service.blobs), NULL,
     "A bucket, or a directory that all replicas share (default: within --data)", "s3://BUCKET[/PREFIX]"},
    {"only", SETTING_TEXT, AT(duties), NULL, "What this replica does (default: all three)", "ingest,jobs,queries"},

    {"debuginfod", SETTING_LIST, AT(debuginfod), NULL,
     "A source of debug info, besides $DEBUGINFOD_URLS; may be repeated", "URL[,public][,headers=FILE]"},
    {"debuginfod-cache", SETTING_SIZE, AT(service.debuginfod_cache), "16G",
     "Disk for fetched debug files", NULL},
    {"publish-interval", SETTING_TIME, AT(service.publish_interval_s), "1d",
     "The least time between versions of a mature profile", NULL},
    {"index-memory", SETTING_SIZE, AT(service.index_memory), "1G", "Symbol indexes kept mapped", NULL},
    {"indexer-memory", SETTING_SIZE, AT(service.indexer_memory), NULL,
     "Memory for reading one build's debug info (default: half of the machine's)", NULL},

    {"disk-budget", SETTING_SIZE, AT(service.keeping.budget_bytes), NULL,
     "For samples (default: half of the data directory's file system, or 1T with --blobs)", NULL},
    {"keep-batches", SETTING_TIME, AT(service.keeping.seconds[TIER_BATCHES]), "1d", "Samples as they arrived", NULL},
    {"keep-minutes", SETTING_TIME, AT(service.keeping.seconds[TIER_MINUTES]), "2d", "Sums by service and minute", NULL},
    {"keep-host-hours", SETTING_TIME, AT(service.keeping.seconds[TIER_HOST_HOURS]), "7d", "Sums by host and hour", NULL},
    {"keep-hours", SETTING_TIME, AT(service.keeping.seconds[TIER_HOURS]), "40d", "Sums by service and hour", NULL},
    {"keep-days", SETTING_TIME, AT(service.keeping.seconds[TIER_DAYS]), "90d", "Sums by day; nothing is older", NULL},

    {"listen", SETTING_TEXT, AT(http.address), HTTP_DEFAULT_ADDRESS, "Beyond loopback it needs TLS", "HOST:PORT"},
    {"tls-cert", SETTING_TEXT, AT(http.certificate_file), NULL, "The server's certificate and its chain, as PEM", "FILE"},
    {"tls-key", SETTING_TEXT, AT(http.key_file), NULL, "Its private key (default: in the same file)", "FILE"},
    {"allow-plain-http", SETTING_FLAG, AT(http.allows_plain_http), NULL, "Listen beyond loopback without TLS", NULL},
    {"max-connections", SETTING_COUNT, AT(http.max_connections), "2048", "Open at once", NULL},
    {"request-memory", SETTING_SIZE, AT(http.request_memory), "256M", "For the bodies of all requests at once", NULL},
    {"request-timeout", SETTING_TIME, AT(http.timeout_s), "30s", "For a client that is silent or too slow", NULL},
    {"request-rate", SETTING_COUNT, AT(http.requests_per_s), "1000",
     "Requests a second for one token, apart from pulls and samples", NULL},
    {"log-format", SETTING_TEXT, AT(log_format), "text", "Lines for people, or for programs", "text|json"},
    {"log-requests", SETTING_FLAG, AT(http.logs_requests), NULL, "Log every request, not only failures", NULL},
    {0},
};
/* clang-format on */

static gboolean has_same_name(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Upstream *)a)->name, ((const Upstream *)b)->name) == 0;
}

static bool add_upstreams(GPtrArray *upstreams, char **texts, GError **error)
{
    for (char **text = texts; *text; text++) {
        if (!**text)
            continue;
        g_autoptr(Upstream) upstream = upstream_parse(*text, error);
        if (!upstream)
            return false;
        if (!g_ptr_array_find_with_equal_func(upstreams, upstream, has_same_name, NULL))
            g_ptr_array_add(upstreams, g_steal_pointer(&upstream));
    }
    return true;
}

static bool use_log_format(const char *format, GError **error)
{
    if (g_ascii_strcasecmp(format, "json") == 0)
        log_use_json();
    else if (g_ascii_strcasecmp(format, "text") != 0)
        return error_fail(error, ANNEAL_ERROR_USAGE, "choose text or json", "there is no log format '%s'", format);
    return true;
}

/* Every user of the machine can read a command line, which the kernel shows from this very memory. */
static void hide_passwords(char **arguments, int count)
{
    for (int i = 0; i < count; i++) {
        g_autofree char *redacted = log_redacted(arguments[i]);
        if (strcmp(redacted, arguments[i]) != 0) {
            memset(arguments[i], '*', strlen(arguments[i]));
            log_event(LOG_LEVEL_WARNING, NULL,
                      "%s is now hidden from the process list, but a shell's history or sudo may show its password; "
                      "put it in the --config file or the environment",
                      redacted);
        }
    }
}

static bool use_duties(ServerSettings *settings, GError **error)
{
    ServiceConfig *service = &settings->service;
    if (settings->duties && !replica_parse_duties(settings->duties, &service->duties, error))
        return false;
    return !service->duties || service->database ||
           error_fail(error, ANNEAL_ERROR_USAGE, "pass the --database and --blobs that the replicas share",
                      "--only leaves work to other replicas, which cannot reach a private database");
}

static bool parse_table(const Setting *rows, ServerSettings *settings, const CommandHelp *help,
                        const GOptionEntry *more, int *argc, char ***argv, GError **error)
{
    int count = *argc;
    g_autofree char **arguments = g_memdup2(*argv, count * sizeof(char *));
    settings->texts = settings_parse(rows, settings, help, more, argc, argv, error);
    if (!settings->texts || !use_log_format(settings->log_format, error))
        return false;
    /* What is left in argv is not a setting, and the command still needs it. */
    for (int i = 0; i < count; i++)
        for (int left = 0; left < *argc; left++)
            arguments[i] = arguments[i] == (*argv)[left] ? "" : arguments[i];
    hide_passwords(arguments, count);
    return true;
}

/* The other settings are still taken, so that a server's file or command line serves as it is. */
bool server_settings_parse_place(ServerSettings *settings, const CommandHelp *help, const GOptionEntry *more, int *argc,
                                 char ***argv, GError **error)
{
    g_autofree Setting *rows = g_memdup2(table, sizeof table);
    for (Setting *row = rows; row->name; row++)
        if (!g_strv_contains((const char *[]){"data", "database", "blobs", NULL}, row->name))
            row->help = NULL;
    return parse_table(rows, settings, help, more, argc, argv, error);
}

bool server_settings_parse(ServerSettings *settings, const CommandHelp *help, int *argc, char ***argv, GError **error)
{
    if (!parse_table(table, settings, help, NULL, argc, argv, error) || !use_duties(settings, error))
        return false;
    if (!settings->service.data_directory)
        return error_fail(error, ANNEAL_ERROR_USAGE, "pass --data DIR", "the server needs a directory for its data");
    settings->service.upstreams = g_ptr_array_new_with_free_func((GDestroyNotify)upstream_free);
    g_auto(GStrv) inherited =
        g_strsplit_set(g_getenv("DEBUGINFOD_URLS") ? g_getenv("DEBUGINFOD_URLS") : "", " \t\n", -1);
    return add_upstreams(settings->service.upstreams, settings->debuginfod, error) &&
           add_upstreams(settings->service.upstreams, inherited, error);
}

void server_settings_clear(ServerSettings *settings)
{
    g_clear_pointer(&settings->service.upstreams, g_ptr_array_unref);
    g_clear_pointer(&settings->texts, g_ptr_array_unref);
}
