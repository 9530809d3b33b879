#include <glib-unix.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "api/http_server.h"
#include "base/http_client.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "symbolizer/debuginfod.h"

typedef struct {
    char *data, *listen, *database;
    char **debuginfod;
    char *publish_interval, *index_memory, *indexer_memory, *debuginfod_cache;
} Options;

static void options_clear(Options *options)
{
    g_free(options->data);
    g_free(options->listen);
    g_free(options->database);
    g_strfreev(options->debuginfod);
    g_free(options->publish_interval);
    g_free(options->index_memory);
    g_free(options->indexer_memory);
    g_free(options->debuginfod_cache);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

typedef struct {
    const char *letters;
    int64_t sizes[4];
    const char *remedy;
} Units;

static const Units bytes = {"kmgt", {1L << 10, 1L << 20, 1L << 30, 1L << 40}, "write it like 512M or 4G"};
static const Units seconds = {"smhd", {1, 60, 3600, 86400}, "write it like 90s, 10m, 6h or 1d"};

/* Leaves *value as it is if text is NULL. Only 0 needs no unit. */
static bool parse_amount(const char *text, const Units *units, int64_t *value, GError **error)
{
    if (!text)
        return true;
    char *rest;
    double number = g_ascii_strtod(text, &rest);
    const char *unit = rest != text && *rest ? strchr(units->letters, g_ascii_tolower(*rest)) : NULL;
    double amount = unit ? number * (double)units->sizes[unit - units->letters] : 0;
    bool ends_well =
        unit &&
        (!rest[1] || (units == &bytes && (!g_ascii_strcasecmp(rest + 1, "b") || !g_ascii_strcasecmp(rest + 1, "ib"))));
    if (strcmp(text, "0") != 0 && !(ends_well && amount >= 0 && amount < 0x1p50))
        return error_fail(error, ANNEAL_ERROR_USAGE, units->remedy, "'%s' is not an amount with a unit", text);
    *value = (int64_t)amount;
    return true;
}

static gboolean has_same_name(gconstpointer a, gconstpointer b)
{
    return strcmp(((const Upstream *)a)->name, ((const Upstream *)b)->name) == 0;
}

static bool add_upstreams(GPtrArray *upstreams, char **texts, GError **error)
{
    for (char **text = texts; text && *text; text++) {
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

static bool configure(const Options *options, ServiceConfig *config, GError **error)
{
    if (!options->data)
        return error_fail(error, ANNEAL_ERROR_USAGE, "pass --data DIR", "the server needs a directory for its data");
    config->data_directory = options->data;
    config->database = options->database;
    config->publish_interval_s = 86400;
    config->index_memory = 1L << 30;
    config->debuginfod_cache = 16L << 30;
    g_auto(GStrv) inherited =
        g_strsplit_set(g_getenv("DEBUGINFOD_URLS") ? g_getenv("DEBUGINFOD_URLS") : "", " \t\n", -1);
    return parse_amount(options->publish_interval, &seconds, &config->publish_interval_s, error) &&
           parse_amount(options->index_memory, &bytes, &config->index_memory, error) &&
           parse_amount(options->indexer_memory, &bytes, &config->indexer_memory, error) &&
           parse_amount(options->debuginfod_cache, &bytes, &config->debuginfod_cache, error) &&
           add_upstreams(config->upstreams, options->debuginfod, error) &&
           add_upstreams(config->upstreams, inherited, error);
}

static gboolean on_signal(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static bool serve(const ServiceConfig *config, const char *address, GError **error)
{
    g_autoptr(HttpListener) listener = http_listener_new(address, error);
    g_autoptr(Service) service = listener ? service_start(config, error) : NULL;
    g_autoptr(HttpServer) server = service ? http_server_start(service, listener, error) : NULL;
    if (!server)
        return false;
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    const guint handlers[] = {g_unix_signal_add(SIGINT, on_signal, loop), g_unix_signal_add(SIGTERM, on_signal, loop)};

    if (!http_listener_is_loopback(listener))
        log_message("warning: this is plain HTTP, so tokens cross the network readable; put a TLS proxy in front");
    g_autofree char *token_path = g_shell_quote(service_admin_token_path(service));
    log_message("ready; for clients: export ANNEAL_SERVER=%s ANNEAL_TOKEN=$(cat %s)", http_listener_url(listener),
                token_path);
    puts(http_listener_url(listener));
    fflush(stdout);
    g_main_loop_run(loop);

    /* From here on a second signal ends the process at once, which loses nothing either. */
    g_source_remove(handlers[0]);
    g_source_remove(handlers[1]);
    service_begin_stop(service);
    return true;
}

bool cmd_server(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "", "Takes samples, keeps profiles current and serves them. Prints its URL once ready.",
        "anneal server --data /var/lib/anneal --debuginfod https://debuginfod.example.com", 0, 0};
    g_auto(Options) options = {0};
    const GOptionEntry entries[] = {
        {"data", 0, 0, G_OPTION_ARG_FILENAME, &options.data, "Where to keep everything, admin.token included", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &options.listen, "Default: " HTTP_DEFAULT_ADDRESS, "HOST:PORT"},
        {"database", 0, 0, G_OPTION_ARG_STRING, &options.database, "A PostgreSQL to use (default: a private one)",
         "URL"},
        {"debuginfod", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.debuginfod,
         "A source of debug info, besides $DEBUGINFOD_URLS; may be repeated", "URL[,public][,headers=FILE]"},
        {"debuginfod-cache", 0, 0, G_OPTION_ARG_STRING, &options.debuginfod_cache,
         "Disk for what is fetched for unregistered builds (default: 16G)", "SIZE"},
        {"publish-interval", 0, 0, G_OPTION_ARG_STRING, &options.publish_interval,
         "The least time between versions of a mature profile (default: 1d)", "TIME"},
        {"index-memory", 0, 0, G_OPTION_ARG_STRING, &options.index_memory, "Symbol indexes kept mapped (default: 1G)",
         "SIZE"},
        {"indexer-memory", 0, 0, G_OPTION_ARG_STRING, &options.indexer_memory,
         "Memory for reading one build's debug info (default: half of the machine's)", "SIZE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GPtrArray) upstreams = g_ptr_array_new_with_free_func((GDestroyNotify)upstream_free);
    ServiceConfig config = {.upstreams = upstreams};
    if (!options_parse(&help, entries, NULL, &argc, &argv, error) || !configure(&options, &config, error))
        return false;

    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    return serve(&config, options.listen ? options.listen : HTTP_DEFAULT_ADDRESS, error);
}
