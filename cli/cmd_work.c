#include "cli/commands.h"
#include "cli/gains_report.h"
#include "cli/remote.h"
#include "cli/report.h"

typedef struct {
    char *function, *max_cost, *metric, *path, *total, *instance;
    char **ports;
    gboolean pushed, off, as_json;
} WorkOptions;

static void work_options_clear(WorkOptions *options)
{
    char *texts[] = {options->function, options->max_cost, options->metric,
                     options->path,     options->total,    options->instance};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(options->ports);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WorkOptions, work_options_clear)

static json_t *source_of(const WorkOptions *options, GError **error)
{
    double max_cost = 0;
    if (options->max_cost && !options_parse_percent("--max-cost", options->max_cost, &max_cost, error))
        return NULL;
    json_t *ports = options->ports ? json_array() : NULL;
    for (char **text = options->ports; text && *text; text++) {
        guint64 port = 0; /* which the server refuses */
        g_ascii_string_to_unsigned(*text, 10, 1, G_MAXUINT16, &port, NULL);
        json_array_append_new(ports, json_integer((json_int_t)port));
    }
    return json_pack("{s:s*, s:o*, s:s*, s:o*, s:s*, s:o*}", "function", options->function, "max_cost",
                     options->max_cost ? json_real(max_cost) : NULL, "metric", options->metric, "ports", ports, "path",
                     options->path, "pushed", options->pushed ? json_true() : NULL);
}

static json_t *push_of(const WorkOptions *options, GError **error)
{
    char *end;
    json_t *total = json_real(g_ascii_strtod(options->total, &end));
    json_t *push =
        json_pack("{s:s, s:o, s:s*}", "host", g_get_host_name(), "total", total, "instance", options->instance);
    if (push && *options->total && !*end)
        return push;
    json_decref(push);
    error_set(error, ANNEAL_ERROR_USAGE, NULL, "--push takes the counter's running total, not '%s'", options->total);
    return NULL;
}

bool cmd_work(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "NAME",
        "Says what a unit of a service's work is, so that `anneal gains` can compare builds by the CPU time for one.\n"
        "With no option, it shows the setting, and what keeps any host from counting.",
        "anneal work search-backend --metric 'http_requests_total{code=\"200\"}' --port 9100", 1, 1};
    g_auto(WorkOptions) options = {0};
    const GOptionEntry entries[] = {
        {"metric", 0, 0, G_OPTION_ARG_STRING, &options.metric, "Samplers read this Prometheus counter", "SELECTOR"},
        {"port", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.ports, "  from this port of the service; repeatable",
         "PORT"},
        {"path", 0, 0, G_OPTION_ARG_STRING, &options.path, "  at this path, if hosts allow it (/metrics)", "PATH"},
        {"function", 0, 0, G_OPTION_ARG_STRING, &options.function, "Samplers count this function's calls", "FUNCTION"},
        {"max-cost", 0, 0, G_OPTION_ARG_STRING, &options.max_cost, "  unless that takes more of its CPU time (1)",
         "PERCENT"},
        {"pushed", 0, 0, G_OPTION_ARG_NONE, &options.pushed, "The service pushes a counter", NULL},
        {"push", 0, 0, G_OPTION_ARG_STRING, &options.total, "Push this host's running total now", "TOTAL"},
        {"instance", 0, 0, G_OPTION_ARG_STRING, &options.instance, "  of one of several counters on the host", "TEXT"},
        {"off", 0, 0, G_OPTION_ARG_NONE, &options.off, "Stop counting", NULL},
        OPTION_JSON(&options.as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    bool sets =
        options.function || options.metric || options.pushed || options.ports || options.path || options.max_cost;
    if (sets + options.off + (options.total != NULL) > 1 || (options.instance && !options.total))
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal work --help`", "those options do not go together");
    json_t *body = sets ? source_of(&options, error) : options.total ? push_of(&options, error) : NULL;
    if (*error)
        return false;
    const char *method = sets ? "PUT" : options.total ? "POST" : options.off ? "DELETE" : "GET";
    g_autoptr(json_t) reply = remote_call(client, method, remote_path("/v1/gains", argv[1], "work", NULL), body, error);
    if (reply && options.as_json)
        report_json(reply);
    else if (reply && !options.total)
        gains_report_print_work(argv[1], json_object_get(reply, "work"));
    return reply != NULL;
}
