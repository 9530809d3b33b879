#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/job_report.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "cli/stacks_output.h"
#include "wire/runtimes.h"

enum { POLL_US = 250000, FLEET_POLL_US_PER_HOST = 200, MOST_FAILED_POLLS = 240, UNSET = G_MININT };

typedef struct {
    char **services, **hosts, **labels, **events, **profilers, **runtimes;
    int seconds, frequency;
    char *follow, *cancel, *output;
    gboolean all, detach, list, as_json;
} Options;

static void options_clear(Options *options)
{
    g_strfreev(options->services);
    g_strfreev(options->hosts);
    g_strfreev(options->labels);
    g_strfreev(options->events);
    g_strfreev(options->profilers);
    g_strfreev(options->runtimes);
    g_free(options->follow);
    g_free(options->cancel);
    g_free(options->output);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* Each value may be a list with commas. */
static void set_names(json_t *request, const char *key, char **values)
{
    if (!values)
        return;
    json_t *names = json_array();
    g_autofree char *joined = g_strjoinv(",", values);
    g_auto(GStrv) parts = g_strsplit(*joined ? joined : " ", ",", -1);
    for (char **part = parts; *part; part++)
        json_array_append_new(names, json_string(g_strstrip(*part)));
    json_object_set_new(request, key, names);
}

static bool set_labels(json_t *request, char **terms, GError **error)
{
    if (terms)
        json_object_set_new(request, "labels", json_object());
    for (char **term = terms; term && *term; term++) {
        g_auto(GStrv) parts = g_strsplit(*term, "=", 2);
        if (g_strv_length(parts) != 2 || !*parts[0] || json_text(json_object_get(request, "labels"), parts[0]))
            return error_fail(error, ANNEAL_ERROR_USAGE, "write it like --label region=eu, with each key once",
                              "'%s' is not a further KEY=VALUE", *term);
        json_object_set_new(json_object_get(request, "labels"), parts[0], json_string(parts[1]));
    }
    return true;
}

static json_t *make_request(const Options *options, GError **error)
{
    g_autoptr(json_t) request = json_object();
    set_names(request, "services", options->services);
    set_names(request, "hosts", options->hosts);
    set_names(request, "events", options->events);
    set_names(request, "profilers", options->profilers);
    set_names(request, "runtimes", options->runtimes);
    if (options->seconds != UNSET)
        json_object_set_new(request, "seconds", json_integer(options->seconds));
    if (options->frequency != UNSET)
        json_object_set_new(request, "frequency", json_integer(options->frequency));
    return set_labels(request, options->labels, error) ? g_steal_pointer(&request) : NULL;
}

static bool check_options(const Options *options, const json_t *request, GError **error)
{
    static const char remedy[] = "see `anneal profile --help`";
    int other_actions = options->list + (options->follow != NULL) + (options->cancel != NULL);
    if (other_actions + (json_object_size(request) || options->all) > 1)
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "either describe a job, or --list, --follow or --cancel");
    if (!other_actions && !options->services && !options->hosts && !options->labels && !options->all)
        return error_fail(error, ANNEAL_ERROR_USAGE, "give --service, --host or --label, or --all for the whole fleet",
                          "the job selects nothing");
    if (options->output && (options->detach || options->list))
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "-o needs a job that is waited for");
    return true;
}

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int number G_GNUC_UNUSED)
{
    is_interrupted = true;
}

static bool is_open(const json_t *job)
{
    return g_strcmp0(json_text(job, "state"), "running") == 0 || g_strcmp0(json_text(job, "state"), "cancelling") == 0;
}

static void show_progress(const json_t *job, char **shown)
{
    char *line = job_report_progress(job);
    if (g_strcmp0(line, *shown) != 0)
        log_message("%s", line);
    g_free(*shown);
    *shown = line;
}

/* Replaces *job until it has ended, and outlasts a restart of the server. An interrupt cancels the job. */
static bool wait_for(HttpClient *client, json_t **job, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, json_int(*job, "id")), *shown = NULL;
    for (int failures = 0; is_open(*job);) {
        show_progress(*job, &shown);
        usleep(POLL_US + FLEET_POLL_US_PER_HOST * (useconds_t)MIN(json_int(*job, "host_count"), 10000));
        g_autoptr(GError) cause = NULL;
        json_t *next =
            remote_call(client, is_interrupted ? "DELETE" : "GET", remote_path("/v1/jobs", id, NULL), NULL, &cause);
        if (next) {
            json_decref(*job);
            *job = next;
            failures = 0;
        } else if (!g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE) || ++failures > MOST_FAILED_POLLS) {
            g_propagate_prefixed_error(error, g_steal_pointer(&cause), "job %s will end by itself, but ", id);
            return false;
        }
    }
    return true;
}

/* The first event's stacks, or how to get them. */
static bool deliver(HttpClient *client, const json_t *job, const char *output, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, json_int(job, "id"));
    const char *event = job_report_first_event(job);
    if (g_strcmp0(json_text(job, "state"), "failed") == 0)
        return error_fail(error, ANNEAL_ERROR_FAILED, "the report has each host's reason",
                          "job %s failed on every host", id);
    if (output) {
        GString *path = g_string_new("/v1/stacks");
        http_query_add(path, "job", id);
        http_query_add(path, "event", event);
        return stacks_output(client, path, NULL, output, error);
    }
    if (is_open(job))
        log_message("follow it with `anneal profile --follow %s`", id);
    else if (!json_int(job, "samples"))
        log_message("the job took no samples; `anneal hosts HOST` shows the services that run there");
    else if (event)
        log_message("see its stacks with `anneal stacks --job %s --event %s -o job.svg`", id, event);
    return true;
}

static bool run(HttpClient *client, const Options *options, json_t *request, GError **error)
{
    const char *id = options->cancel ? options->cancel : options->follow;
    bool starts = !id && !options->list;
    /* Only a job that this command starts is its to cancel. A second interrupt ends the command. */
    if (starts && !options->detach)
        sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND}, NULL);
    g_autoptr(json_t) job = remote_call(client,
                                        starts            ? "POST"
                                        : options->cancel ? "DELETE"
                                                          : "GET",
                                        remote_path("/v1/jobs", id, NULL), starts ? json_incref(request) : NULL, error);
    if (!job || (!options->detach && !options->list && !wait_for(client, &job, error)))
        return false;
    if (g_strcmp0(options->output, "-") != 0)
        (options->as_json ? report_json : options->list ? job_report_print_list : job_report_print)(job);
    fflush(stdout);
    return options->list || deliver(client, job, options->output, error);
}

bool cmd_profile(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "", "Has the samplers profile what matches these options, and waits for them. Ctrl-C cancels the job.",
        "anneal profile --service search --seconds 30 --event wall -o search.svg", 0, 0};
    g_auto(Options) options = {.seconds = UNSET, .frequency = UNSET};
    const GOptionEntry entries[] = {
        {"service", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.services, "These services", "NAME,..."},
        {"host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.hosts, "On these hosts", "HOST,..."},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.labels, "With this label; may be repeated", "KEY=VALUE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &options.all, "Everything on every host", NULL},
        {"seconds", 0, 0, G_OPTION_ARG_INT, &options.seconds, "For this long (default 30)", "N"},
        {"frequency", 'F', 0, G_OPTION_ARG_INT, &options.frequency, "Samples a second (default 99)", "HZ"},
        {"event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &options.events,
         "cpu (default), off-cpu, wall, or counters such as cache-misses", "EVENT,..."},
        {"profiler", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.profilers, "cpu, off-cpu, wall or branches", "NAME,..."},
        {"runtimes", 0, 0, G_OPTION_ARG_STRING_ARRAY, &options.runtimes,
         RUNTIME_CHOICES " (default: as each sampler has it)", "NAME,..."},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output, "Write the stacks: .svg, .pprof or folded", "FILE"},
        {"detach", 0, 0, G_OPTION_ARG_NONE, &options.detach, "Do not wait", NULL},
        {"list", 0, 0, G_OPTION_ARG_NONE, &options.list, "List the newest jobs", NULL},
        {"follow", 0, 0, G_OPTION_ARG_STRING, &options.follow, "Wait for this job, and report on it", "NUMBER"},
        {"cancel", 0, 0, G_OPTION_ARG_STRING, &options.cancel, "Stop this job; its samples are kept", "NUMBER"},
        OPTION_JSON(&options.as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    g_autoptr(json_t) request = client ? make_request(&options, error) : NULL;
    return request && check_options(&options, request, error) && run(client, &options, request, error);
}
