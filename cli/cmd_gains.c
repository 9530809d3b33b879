/* `anneal gains`, and `work`, which says what a gain in production is measured by. */
#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/gains_report.h"
#include "cli/remote.h"
#include "cli/report.h"

/* Takes "2" or "2%", and gives 0.02. */
static bool parse_percent(const char *option, const char *text, double *share, GError **error)
{
    char *end;
    *share = g_ascii_strtod(text, &end) / 100;
    return (end != text && (!*end || strcmp(end, "%") == 0) && *share >= 0 && *share < 1) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "write it like 1.5", "%s takes a percentage, not '%s'", option, text);
}

static bool judge(const json_t *check, bool needs_data, GError **error)
{
    const char *status = json_text(check, "status"), *message = json_text(check, "message");
    bool lacks_data = g_strcmp0(status, "too_little_data") == 0;
    if (lacks_data ? needs_data : g_strcmp0(status, "passed") != 0)
        return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "%s%s", lacks_data ? "" : "regression: ", message);
    log_message("%s%s", lacks_data ? "warning: " : "", message);
    return true;
}

bool cmd_gains(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "[NAME]",
        "Compares each release with the one before, and with its own revision built without a profile.\n"
        "With no NAME, ranks the fleet's binaries by the CPU that they use without PGO or with a stale profile.",
        "anneal gains search-backend --release 4.2 --check", 0, 1};
    g_autofree char *release = NULL, *against = NULL, *tolerance = NULL;
    gboolean check = FALSE, needs_data = FALSE, as_json = FALSE;
    const GOptionEntry entries[] = {
        {"release", 0, 0, G_OPTION_ARG_STRING, &release, "Only this release or build-id", "RELEASE"},
        {"against", 0, 0, G_OPTION_ARG_STRING, &against, "Compare with this release or build-id", "RELEASE"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &check, "Fail if that release, or else the newest, is a regression", NULL},
        {"tolerance", 0, 0, G_OPTION_ARG_STRING, &tolerance, "The loss that --check lets pass (1)", "PERCENT"},
        {"require-data", 0, 0, G_OPTION_ARG_NONE, &needs_data, "Like --check, and fail on too little data too", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    double share = 0;
    if (!client || (tolerance && !parse_percent("--tolerance", tolerance, &share, error)))
        return false;
    if (argc < 2 && (release || against || check || tolerance || needs_data))
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal gains --help`", "those options need a NAME");

    GString *path = argc < 2 ? g_string_new("/v1/ranking") : remote_path("/v1/gains", argv[1], NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    http_query_add(path, "release", release);
    http_query_add(path, "against", against);
    http_query_add(path, "tolerance", tolerance ? g_ascii_dtostr(number, sizeof number, share) : NULL);
    g_autoptr(json_t) report = remote_call(client, "GET", path, NULL, error);
    if (!report)
        return false;
    (as_json ? report_json : argc < 2 ? gains_report_print_ranking : gains_report_print)(report);
    fflush(stdout);
    return !(check || needs_data) || judge(json_object_get(report, "check"), needs_data, error);
}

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
    if (options->max_cost && !parse_percent("--max-cost", options->max_cost, &max_cost, error))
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
        {"json", 0, 0, G_OPTION_ARG_NONE, &options.as_json, "Print JSON", NULL},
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
