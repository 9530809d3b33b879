#include "cli/job_report.h"

#include <stdio.h>
#include <string.h>

#include "cli/report.h"
#include "service/stacks/events.h"
#include "wire/heartbeat.h"

enum { MOST_HOSTS_NAMED = 3 };

char *job_report_progress(const json_t *job)
{
    static const char *const states[] = {"waiting", "starting", "running", "done", "cancelled", "failed", "lost"};
    const json_t *hosts = json_object_get(job, "progress");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "job %" G_GINT64_FORMAT ":", json_int(job, "id"));
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        size_t count = 0;
        JSON_FOR_EACH (host, hosts) {
            if (g_strcmp0(json_text(host, "state"), states[i]) != 0)
                continue;
            count++;
            if (json_array_size(hosts) > MOST_HOSTS_NAMED)
                continue;
            g_string_append_printf(text, " %s %s", json_text(host, "host"), states[i]);
            if (strcmp(states[i], "running") == 0)
                g_string_append_printf(text, " (%.0f of %.0f s)", json_double(host, "elapsed"),
                                       json_double(host, "seconds"));
            g_string_append_c(text, ',');
        }
        if (count && json_array_size(hosts) > MOST_HOSTS_NAMED)
            g_string_append_printf(text, " %zu %s,", count, states[i]);
    }
    g_string_append_printf(text, " %s samples", report_count(json_int(job, "samples")).text);
    return g_string_free(text, FALSE);
}

static void print_heading(const json_t *job)
{
    g_autoptr(GString) work = g_string_new(NULL), scope = g_string_new(NULL);
    report_join(work, json_object_get(job, "profilers"));
    report_join(work, json_object_get(job, "events"));
    report_join(scope, json_object_get(job, "services"));
    report_join(scope, json_object_get(job, "labels"));
    int64_t hosts = json_int(job, "host_count");
    report_line("Job %" G_GINT64_FORMAT ", %s: %s of %s on %s host%s, %" G_GINT64_FORMAT " s at %" G_GINT64_FORMAT
                " Hz, started %s, %s samples",
                json_int(job, "id"), json_text(job, "state"), work->str, scope->len ? scope->str : "everything",
                report_count(hosts).text, hosts == 1 ? "" : "s", json_int(job, "seconds"), json_int(job, "frequency"),
                report_ago(json_int(job, "created_at")).text, report_count(json_int(job, "samples")).text);
}

void job_report_print(const json_t *job)
{
    const json_t *hosts = json_object_get(job, "progress");
    int width = report_widest(hosts, "host", 0);
    print_heading(job);
    JSON_FOR_EACH (host, hosts) {
        report_line("  %-*s  %-9s %5.0f s %11s samples", width, json_text(host, "host"), json_text(host, "state"),
                    json_double(host, "elapsed"), report_count(json_int(host, "samples")).text);
        JSON_FOR_EACH (problem, json_object_get(host, "problems"))
            report_line("    %s", json_string_value(problem));
        if (g_strcmp0(json_text(host, "state"), "lost") == 0)
            puts("    its sampler has stopped sending heartbeats");
    }
}

void job_report_print_list(const json_t *list)
{
    JSON_FOR_EACH (job, json_object_get(list, "jobs"))
        print_heading(job);
    if (!json_array_size(json_object_get(list, "jobs")))
        puts("No jobs yet. Start one: anneal profile --service NAME --seconds 30");
}

static bool has_profiler(const json_t *job, const char *name)
{
    JSON_FOR_EACH (profiler, json_object_get(job, "profilers"))
        if (g_strcmp0(json_string_value(profiler), name) == 0)
            return true;
    return false;
}

const char *job_report_first_event(const json_t *job)
{
    const char *counter = json_string_value(json_array_get(json_object_get(job, "events"), 0));
    if (has_profiler(job, PROFILER_OFF_CPU))
        return has_profiler(job, PROFILER_CPU) ? EVENT_WALL : EVENT_OFF_CPU;
    return has_profiler(job, PROFILER_CPU) ? EVENT_CPU : counter;
}
