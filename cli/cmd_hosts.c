#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

#define MEGABYTE 1e6

/* "-" if the host did not measure it. */
static ReportText reading(const json_t *telemetry, const char *name)
{
    const json_t *value = json_object_get(telemetry, name);
    ReportText result = {"-"};
    if (value && g_str_has_suffix(name, "bytes_per_second"))
        g_snprintf(result.text, sizeof result.text, "%.0f MB/s", json_number_value(value) / MEGABYTE);
    else if (value &&
             (g_str_has_prefix(name, "cpu_") || g_str_has_prefix(name, "pressure_") || g_str_has_suffix(name, "_rate")))
        result = report_percent(json_number_value(value), 1);
    else if (value)
        g_snprintf(result.text, sizeof result.text, "%.2f", json_number_value(value));
    return result;
}

static const char *state_of(const json_t *host)
{
    if (!json_flag(host, "is_live"))
        return "silent";
    return json_array_size(json_object_get(host, "jobs")) ? "on a job" : json_text(host, "mode");
}

static void print_troubles(const json_t *host)
{
    const json_t *spool = json_object_get(host, "spool");
    if (json_double(host, "throttle") > 1)
        report_line("  over its CPU budget, so it samples %.1f times less often", json_double(host, "throttle"));
    if (json_int(spool, "batches") || json_int(spool, "dropped"))
        report_line("  %s batches wait in its spool, and %s were dropped",
                    report_count(json_int(spool, "batches")).text, report_count(json_int(spool, "dropped")).text);
    JSON_FOR_EACH (problem, json_object_get(host, "errors"))
        report_line("  error: %s", json_string_value(problem));
}

static void print_table(const json_t *report)
{
    const json_t *hosts = json_object_get(report, "hosts");
    int width = report_widest(hosts, "host", strlen("HOST"));
    if (!json_array_size(hosts)) {
        puts("No host has sent a heartbeat. Run anneal-sampler on one, with no command or --pid.");
        return;
    }
    printf("%-*s  %-10s  %-12s  %-9s  %17s  %6s  %6s  %5s\n", width, "HOST", "STATE", "HEARTBEAT", "BRANCHES",
           "SAMPLER USES", "BUSY", "STEAL", "IPC");
    JSON_FOR_EACH (host, hosts) {
        const json_t *overhead = json_object_get(host, "overhead"), *telemetry = json_object_get(host, "telemetry");
        report_line("%-*s  %-10s  %-12s  %-9s  %6.2f%% %6.0f MB  %6s  %6s  %5s", width, json_text(host, "host"),
                    state_of(host), report_ago(json_int(host, "last_at")).text, json_text(host, "branches"),
                    json_double(overhead, "cpu_percent"), json_double(overhead, "memory_bytes") / MEGABYTE,
                    reading(telemetry, "cpu_busy").text, reading(telemetry, "cpu_steal").text,
                    reading(telemetry, "ipc").text);
        print_troubles(host);
    }
}

static void print_list(const json_t *host, const char *key, const char *heading)
{
    g_autoptr(GString) text = g_string_new(NULL);
    report_join(text, json_object_get(host, key));
    if (text->len)
        report_line("  %-9s %s", heading, text->str);
}

static void print_readings(json_t *telemetry)
{
    if (json_object_size(telemetry))
        report_line("  Telemetry, %s", report_ago(json_int(telemetry, "at")).text);
    for (void *at = json_object_iter(telemetry); at; at = json_object_iter_next(telemetry, at))
        if (strcmp(json_object_iter_key(at), "at") != 0)
            report_line("    %-24s %10s", json_object_iter_key(at), reading(telemetry, json_object_iter_key(at)).text);
}

static void print_details(const json_t *report)
{
    JSON_FOR_EACH (host, json_object_get(report, "hosts")) {
        const json_t *limits = json_object_get(host, "limits"), *overhead = json_object_get(host, "overhead");
        report_line("%s: %s, last heard from %s", json_text(host, "host"), state_of(host),
                    report_ago(json_int(host, "last_at")).text);
        print_troubles(host);
        report_line("  Machine   %" G_GINT64_FORMAT " CPUs, %s, %s, Linux %s", json_int(host, "cpus"),
                    json_text(host, "cpu_model"), json_text(host, "arch"), json_text(host, "kernel"));
        report_line("  Sampler   %s, started %s, using %.2f%% of the CPUs and %.0f MB", json_text(host, "version"),
                    report_ago(json_int(host, "first_at")).text, json_double(overhead, "cpu_percent"),
                    json_double(overhead, "memory_bytes") / MEGABYTE);
        report_line("  Branches  %s", json_text(host, "branches"));
        report_line("  Limits    %" G_GINT64_FORMAT " Hz, %" G_GINT64_FORMAT " s a job, %g%% of the CPUs",
                    json_int(limits, "frequency"), json_int(limits, "seconds"), json_double(limits, "cpu_percent"));
        print_list(host, "labels", "Labels");
        print_list(host, "services", "Services");
        print_list(host, "jobs", "Jobs");
        print_readings(json_object_get(host, "telemetry"));
    }
}

/* A line for each window, with every reading that it has. */
static void print_history(const json_t *report)
{
    JSON_FOR_EACH (window, json_object_get(report, "telemetry")) {
        g_autoptr(GString) line = g_string_new(report_time(json_int(window, "at")).text);
        for (void *at = json_object_iter(window); at; at = json_object_iter_next(window, at))
            if (strcmp(json_object_iter_key(at), "at") != 0)
                g_string_append_printf(line, "  %s %5s", json_object_iter_key(at),
                                       reading(window, json_object_iter_key(at)).text);
        report_line("%s", line->str);
    }
    if (!json_array_size(json_object_get(report, "telemetry")))
        report_line("%s sent no telemetry in that period.", json_text(report, "host"));
}

bool cmd_hosts(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "[HOST]", "Lists the hosts that run a sampler, with their heartbeat, branch source, overhead and errors.",
        "anneal hosts web1 --since 1h", 0, 1};
    g_autofree char *since = NULL, *until = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "Print HOST's telemetry from this age or time on", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &until, "Print HOST's telemetry before this age or time", "TIME"},
        OPTION_JSON(&as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    bool wants_history = since || until;
    if (wants_history && argc < 2)
        return error_fail(error, ANNEAL_ERROR_USAGE, "name a HOST", "--since and --until show one host's telemetry");
    GString *path = g_string_new(wants_history ? "/v1/telemetry" : "/v1/hosts");
    http_query_add(path, "host", argc > 1 ? argv[1] : NULL);
    http_query_add(path, "since", since);
    http_query_add(path, "until", until);
    g_autoptr(json_t) report = remote_call(client, "GET", path, NULL, error);
    if (report)
        (as_json ? report_json : wants_history ? print_history : argc > 1 ? print_details : print_table)(report);
    return report != NULL;
}
