#include <stdio.h>

#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

enum { MAX_BUILDS_SHOWN = 10 };

static void print_share(int64_t count, int64_t total, const char *prefix, const char *what)
{
    report_line("  %13s %6s  %s%s", report_count(count).text, report_percent((double)count, (double)total).text, prefix,
                what);
}

static void print_tally(const json_t *tally, int64_t total, const char *prefix)
{
    JSON_FOR_EACH (line, tally)
        print_share(json_int(line, "count"), total, prefix, json_text(line, "reason"));
}

/* Returns the array, having printed its heading if it has anything to show. */
static const json_t *section(const json_t *report, const char *key, const char *heading)
{
    const json_t *array = json_object_get(report, key);
    if (json_array_size(array))
        printf("\n%s\n", heading);
    return array;
}

static void print_overview(const json_t *report)
{
    int64_t taken = json_int(report, "taken");
    bool has_stacks = json_array_size(json_object_get(report, "stacks"));
    report_line("Samples taken%s: %s", has_stacks ? " for profiles" : "", report_count(taken).text);
    if (taken) {
        print_share(json_int(report, "in_registered_builds"), taken, "", "in registered builds");
        print_share(json_int(report, "in_other_builds"), taken, "", "in other builds, kept until they are registered");
        print_tally(json_object_get(report, "dropped"), taken, "dropped: ");
    }
    JSON_FOR_EACH (source, section(report, "sources", "Sources of branch records"))
        report_line("  %-10s %13s samples in %s batches, the last %s", json_text(source, "source"),
                    report_count(json_int(source, "samples")).text, report_count(json_int(source, "batches")).text,
                    report_ago(json_int(source, "last_at")).text);
    JSON_FOR_EACH (event, section(report, "stacks", "Stacks (`anneal stacks` shows them)"))
        report_line("  %-20s %13s samples, the last %s", json_text(event, "event"),
                    report_count(json_int(event, "samples")).text, report_ago(json_int(event, "last_at")).text);
    JSON_FOR_EACH (name, section(report, "names", "Names (`anneal status NAME` says more)"))
        report_line("  %-28s %4s builds %13s samples  published %s", json_text(name, "name"),
                    report_count(json_int(name, "builds")).text, report_count(json_int(name, "samples")).text,
                    report_ago(json_int(name, "published_at")).text);
    JSON_FOR_EACH (build, section(report, "unregistered", "The busiest builds that are not registered"))
        report_line("  %13s  %s  %s", report_count(json_int(build, "samples")).text, json_text(build, "build_id"),
                    json_text(build, "path"));
    JSON_FOR_EACH (notice, section(report, "notices", "Runtimes that show only native frames"))
        report_line("  %s (on %s%s, %s)", json_text(notice, "text"), json_text(notice, "host"),
                    json_int(notice, "hosts") > 1 ? " and others" : "", report_ago(json_int(notice, "last_at")).text);
    JSON_FOR_EACH (job, section(report, "failing_jobs", "Jobs that are failing, and will be tried again"))
        report_line("  %s %s, %s times: %s", json_text(job, "kind"), json_text(job, "subject"),
                    report_count(json_int(job, "failures")).text, json_text(job, "error"));

    bool has_names = json_array_size(json_object_get(report, "names"));
    if (!taken || !has_names)
        puts("\nNext");
    if (!has_names)
        puts("  Register a build: anneal register NAME BINARY");
    if (!taken)
        puts(has_stacks ? "  Take branch records too: anneal profile --service NAME --profiler branches"
                        : "  Send samples: anneal-sampler -- COMMAND");
}

static void print_served(const json_t *report)
{
    const json_t *served = json_object_get(report, "served"), *profile = json_object_get(report, "profile");
    if (!json_is_object(served)) {
        report_line("%s: %s", json_text(report, "name"),
                    json_int(profile, "used") ? "the next pull will make its first version" : "no profile yet");
        return;
    }
    report_line("%s: version %.*s%s, for %s, made %s from %s samples", json_text(report, "name"), SHORT_DIGEST,
                json_text(served, "version"), json_flag(served, "is_pinned") ? " (pinned)" : "",
                json_text(profile, "flavor"), report_ago(time(NULL) - json_int(served, "age_seconds")).text,
                report_count(json_int(served, "samples")).text);
    report_line("  %s of it still matches the newest build", report_percent(json_double(served, "match"), 1).text);
    if (json_is_number(json_object_get(served, "drift")))
        report_line("  %s drift between it and the samples now", report_percent(json_double(served, "drift"), 1).text);
}

static void print_samples(const json_t *profile)
{
    int64_t received = json_int(profile, "received");
    putchar('\n');
    report_line("Samples in its builds: %s", report_count(received).text);
    if (!received)
        return;
    g_autofree char *used =
        g_strdup_printf("used, covering %s functions", report_count(json_int(profile, "functions")).text);
    print_share(json_int(profile, "used"), received, "", used);
    print_tally(json_object_get(profile, "unused"), received, "not used: ");
    if (json_text(profile, "capped_host"))
        report_line("  Host %s counts for less than its share, so that it does not dominate.",
                    json_text(profile, "capped_host"));
    double readiness = json_double(profile, "readiness");
    report_line("  %s%s: %s traced samples, of the %s that it takes",
                readiness >= 1 ? "Ready" : report_percent(readiness, 1).text, readiness >= 1 ? "" : " ready",
                report_count(json_int(profile, "traced")).text,
                report_count(json_int(profile, "traced_when_ready")).text);
}

static void print_builds(const json_t *report)
{
    const json_t *builds = section(report, "builds", "Builds, newest first");
    for (size_t i = 0; i < MIN(json_array_size(builds), MAX_BUILDS_SHOWN); i++) {
        const json_t *build = json_array_get(builds, i);
        const char *flavor = json_text(build, "flavor"), *release = json_text(build, "release");
        double share = 0;
        JSON_FOR_EACH (merged, json_object_get(json_object_get(report, "profile"), "builds"))
            if (g_strcmp0(json_text(merged, "build_id"), json_text(build, "build_id")) == 0)
                share = json_double(merged, "share");
        g_autofree char *samples =
            json_int(build, "samples")
                ? g_strdup_printf("%s samples, the last %s, %s of the profile",
                                  report_count(json_int(build, "samples")).text,
                                  report_ago(json_int(build, "last_at")).text, report_percent(share, 1).text)
                : g_strdup("no samples yet");
        report_line("  %s  %s  %s, %s", json_text(build, "build_id"), release ? release : "-",
                    flavor ? flavor : "no usable debug info", samples);
    }
    if (json_array_size(builds) > MAX_BUILDS_SHOWN)
        printf("  and %zu more; --json lists them all\n", json_array_size(builds) - MAX_BUILDS_SHOWN);
}

static void print_name(const json_t *report)
{
    print_served(report);
    print_samples(json_object_get(report, "profile"));
    JSON_FOR_EACH (source, section(report, "sources", "Sources of branch records"))
        report_line("  %-10s %13s samples, %s of them traced, the last %s", json_text(source, "source"),
                    report_count(json_int(source, "samples")).text,
                    report_percent(json_double(source, "traced"), json_double(source, "samples")).text,
                    report_ago(json_int(source, "last_at")).text);

    int64_t traces = 0;
    JSON_FOR_EACH (line, json_object_get(report, "trace_ends"))
        traces += json_int(line, "count");
    print_tally(section(report, "trace_ends", "Why look-ahead traces ended"), traces, "");
    print_builds(report);
    JSON_FOR_EACH (exclusion, section(report, "exclusions", "Excluded")) {
        g_autofree char *text = report_exclusion(exclusion);
        report_line("  %s: %s", report_count(json_int(exclusion, "id")).text, text);
    }
    JSON_FOR_EACH (advice, section(report, "advice", "Next")) {
        g_autofree char *text = report_advice(advice);
        report_line("  %s", text);
    }
}

bool cmd_status(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"[NAME]", "Shows what arrived, what was dropped and why, and what to do next.",
                                     "anneal status search-backend", 0, 1};
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {OPTION_JSON(&as_json), G_OPTION_ENTRY_NULL};
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    GString *path = argc > 1 ? remote_path("/v1/binaries", argv[1], NULL) : g_string_new("/v1/status");
    g_autoptr(json_t) report = remote_call(client, "GET", path, NULL, error);
    if (report)
        (as_json ? report_json : argc > 1 ? print_name : print_overview)(report);
    return report != NULL;
}
