#include "cli/gains_report.h"

#include <math.h>
#include <string.h>

#include "cli/report.h"
#include "service/gains/contenders.h"
#include "wire/meters.h"

enum { MOST_BENCHMARKS = 12, MOST_RANKED = 20 };

static bool has(const json_t *object, const char *key)
{
    return json_object_get(object, key) && !json_is_null(json_object_get(object, key));
}

/* "+8.1% (+6.0% to +10.2%)" */
static ReportText change_text(const json_t *change)
{
    ReportText result = {"nothing to compare"};
    if (has(change, "low"))
        g_snprintf(result.text, sizeof result.text, "%+.1f%% (%+.1f%% to %+.1f%%)", 100 * json_double(change, "gain"),
                   100 * json_double(change, "low"), 100 * json_double(change, "high"));
    else if (has(change, "gain"))
        g_snprintf(result.text, sizeof result.text, "roughly %+.1f%%", 100 * json_double(change, "gain"));
    return result;
}

static const char *verdict_text(const json_t *change)
{
    const char *verdict = json_text(change, "verdict");
    return strcmp(verdict, "unclear") == 0 ? "no clear change" : has(change, "low") ? verdict : "too little data";
}

static char *name_build(const json_t *build)
{
    g_autofree char *label = contender_label(build);
    const char *profile = json_text(build, "profile");
    return contender_has_profile(build) ? g_strdup_printf("%s (profile %.*s)", label, SHORT_DIGEST, profile)
                                        : g_strconcat(label, profile ? " (no profile)" : "", NULL);
}

static void print_heading(const json_t *comparison)
{
    const char *kind = json_text(comparison, "kind");
    g_autofree char *build = name_build(json_object_get(comparison, "build"));
    g_autofree char *base = name_build(json_object_get(comparison, "base"));
    report_line("%s against %s", build, base);
    report_line("  %s: %s%s%s",
                strcmp(kind, KIND_PGO) == 0       ? "PGO gain"
                : strcmp(kind, KIND_PROFILE) == 0 ? "PGO gain over the other profile"
                                                  : "Release's change",
                has(comparison, "gain") ? change_text(comparison).text : "", has(comparison, "gain") ? ", " : "",
                verdict_text(comparison));
    const json_t *saved = json_object_get(comparison, "cores_saved");
    if (json_is_object(saved))
        report_line("  Cores saved: %.2f (%.2f to %.2f), with %.2f in use", json_double(saved, "value"),
                    json_double(saved, "low"), json_double(saved, "high"), json_double(comparison, "cores"));
}

static void print_note(const json_t *part)
{
    if (has(part, "note"))
        report_line("      Note: %s", json_text(part, "note"));
}

static void print_production(const json_t *production)
{
    static const char *const counters[][2] = {{"ipc", "instructions a cycle"},
                                              {"icache_mpki", "instruction-cache misses in 1,000 instructions"},
                                              {"branch_mpki", "branch misses in 1,000 instructions"}};
    const json_t *hosts = json_object_get(production, "hosts"),
                 *cost = json_object_get(production, "cpu_seconds_per_unit");
    report_line("  In production: %s", change_text(production).text);
    if (has(production, "design")) {
        g_autoptr(GString) models = g_string_new(NULL);
        report_join(models, json_object_get(production, "cpu_models"));
        report_line("      %s -> %s of CPU for each %s", report_quantity(json_double(cost, "base"), "s").text,
                    report_quantity(json_double(cost, "build"), "s").text, json_text(production, "unit"));
        report_line("      %s on %" G_GINT64_FORMAT " and %" G_GINT64_FORMAT " hosts, %s to %s; %s",
                    strcmp(json_text(production, "design"), "in_turn") == 0 ? "in turn" : "side by side",
                    json_int(hosts, "base"), json_int(hosts, "build"), report_time(json_int(production, "since")).text,
                    report_time(json_int(production, "until")).text, models->str);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        const json_t *counter = json_object_get(json_object_get(production, "counters"), counters[i][0]);
        if (counter)
            report_line("      %.2f -> %.2f %s", json_double(counter, "base"), json_double(counter, "build"),
                        counters[i][1]);
    }
    if (has(production, "counting_cost"))
        report_line("      counting calls cost %.2f%% more, which is left out",
                    100 * json_double(json_object_get(production, "counting_cost"), "build"));
    print_note(production);
}

static int by_movement(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    double excess = fabs(json_double(right, "gain")) - fabs(json_double(left, "gain"));
    return (excess > 0) - (excess < 0);
}

static void print_benchmarks(const json_t *benchmarks)
{
    g_auto(GQueue) results = G_QUEUE_INIT;
    JSON_FOR_EACH (result, json_object_get(benchmarks, "results"))
        g_queue_push_tail(&results, result);
    g_queue_sort(&results, by_movement, NULL);
    report_line("  In benchmarks: %s", change_text(benchmarks).text);
    for (guint i = 0; i < MIN(results.length, MOST_BENCHMARKS); i++) {
        const json_t *result = g_queue_peek_nth(&results, i);
        const char *unit = json_text(result, "unit");
        report_line("      %-28s %9s -> %-9s  %s", change_text(result).text,
                    report_quantity(json_double(result, "base"), unit).text,
                    report_quantity(json_double(result, "build"), unit).text, json_text(result, "name"));
    }
    if (results.length > MOST_BENCHMARKS)
        report_line("      and %u that moved less", results.length - MOST_BENCHMARKS);
    print_note(benchmarks);
}

static void print_comparison(const json_t *comparison, bool in_full)
{
    const json_t *production = json_object_get(comparison, "production");
    const json_t *benchmarks = json_object_get(comparison, "benchmarks"),
                 *functions = json_object_get(comparison, "functions");
    print_heading(comparison);
    if (in_full && (has(production, "gain") || !has(comparison, "low")))
        print_production(production);
    if (in_full && (has(benchmarks, "gain") || !has(comparison, "low")))
        print_benchmarks(benchmarks);
    if (in_full && json_array_size(functions))
        report_line("  Functions that moved most, wherever inlined (change in the whole cost; share of %s):",
                    json_text(comparison, "functions_basis"));
    JSON_FOR_EACH (function, in_full ? functions : NULL)
        report_line("      %+5.1f%%  %5.1f%% -> %5.1f%%  %s", 100 * json_double(function, "change"),
                    100 * json_double(function, "share_before"), 100 * json_double(function, "share_after"),
                    json_text(function, "function"));
    putchar('\n');
}

static void print_problems(const json_t *work)
{
    JSON_FOR_EACH (problem, json_object_get(work, "problems"))
        report_line("Work is not counted in build %.*s%s%s: %s", SHORT_DIGEST, json_text(problem, "build_id"),
                    has(problem, "host") ? " on " : "", has(problem, "host") ? json_text(problem, "host") : "",
                    json_text(problem, "problem"));
}

void gains_report_print(const json_t *gains)
{
    const json_t *comparisons = json_object_get(gains, "comparisons");
    const json_t *first = json_object_get(json_array_get(comparisons, 0), "build");
    JSON_FOR_EACH (comparison, comparisons)
        print_comparison(comparison, json_equal(json_object_get(comparison, "build"), first));
    if (first)
        report_line("Changes are in speed, with their 95%% intervals.");
    else
        report_line("%s has too little data: there is no earlier build to compare with, and no build of the same "
                    "--revision with --profile none.",
                    json_text(gains, "name"));
    print_problems(json_object_get(gains, "work"));
}

void gains_report_print_work(const char *name, const json_t *work)
{
    const char *kind = json_text(work, "kind");
    g_autoptr(GString) ports = g_string_new(NULL);
    JSON_FOR_EACH (port, json_object_get(work, "ports"))
        g_string_append_printf(ports, "%s%d", ports->len ? ", " : "", (int)json_integer_value(port));
    if (!kind)
        report_line("%s: no work is counted; `anneal work --help` shows the ways", name);
    else if (strcmp(kind, METER_FUNCTION) == 0)
        report_line("%s: work is the calls of %s, counted at a cost of at most %g%%", name, json_text(work, "function"),
                    100 * json_double(work, "max_cost"));
    else if (strcmp(kind, METER_METRIC) == 0)
        report_line("%s: work is %s, read from %s on port %s", name, json_text(work, "metric"), json_text(work, "path"),
                    ports->str);
    else
        report_line("%s: work is a pushed counter", name);
    print_problems(work);
}

static const char *name_binary(const json_t *binary)
{
    return json_text(binary, has(binary, "name") ? "name" : has(binary, "path") ? "path" : "build_id");
}

void gains_report_print_ranking(const json_t *ranking)
{
    const json_t *binaries = json_object_get(ranking, "binaries"), *chances = json_object_get(ranking, "opportunities");
    if (!json_array_size(binaries)) {
        report_line("Nothing was sampled in the last day; `anneal status` says what to do.");
        return;
    }
    report_line("Over the last day: %.2f cores in use, %.2f saved by PGO, %.2f without PGO, %.2f with a stale profile",
                json_double(ranking, "cores"), json_double(ranking, "cores_saved"),
                json_double(ranking, "cores_without_pgo"), json_double(ranking, "cores_stale"));
    if (json_array_size(chances)) {
        putchar('\n');
        report_line("  %8s %8s  %s", "NO PGO", "STALE", "WHERE TO USE PGO NEXT");
    }
    for (size_t i = 0; i < MIN(json_array_size(chances), MOST_RANKED); i++) {
        const json_t *binary = json_array_get(chances, i);
        report_line("  %8.2f %8.2f  %s%s%s", json_double(binary, "cores_without_pgo"),
                    json_double(binary, "cores_stale"), name_binary(binary), has(binary, "advice") ? ": " : "",
                    has(binary, "advice") ? json_text(binary, "advice") : "");
    }
    putchar('\n');
    report_line("  %8s %8s  %-8s %-28s %s", "CORES", "SAVED", "PROFILE", "PGO GAIN", "BINARY");
    for (size_t i = 0; i < MIN(json_array_size(binaries), MOST_RANKED); i++) {
        const json_t *binary = json_array_get(binaries, i), *gain = json_object_get(binary, "gain");
        bool is_pgo = g_strcmp0(json_text(gain, "kind"), KIND_PGO) == 0;
        report_line("  %8.2f %8.2f  %-8s %-28s %s", json_double(binary, "cores"), json_double(binary, "cores_saved"),
                    strcmp(json_text(binary, "health"), "no_pgo") == 0 ? "none" : json_text(binary, "health"),
                    is_pgo ? change_text(gain).text : "", name_binary(binary));
    }
}
