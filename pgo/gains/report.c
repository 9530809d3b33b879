#include <string.h>

#include "base/spelling.h"
#include "pgo/gains/runs.h"

/* No measurement lies outside these, and products of two stay finite. */
static const double LEAST_VALUE = 1e-30, MOST_VALUE = 1e30;

double seconds_in_unit(const char *unit)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {
        {" ns nsec nanos nanosecond nanoseconds ", 1e-9},
        {" us µs μs usec micros microsecond microseconds ", 1e-6},
        {" ms msec millis millisecond milliseconds ", 1e-3},
        {" s sec secs second seconds ", 1},
        {" min mins minute minutes ", 60},
    };
    g_autofree char *lower = g_ascii_strdown(unit ? unit : "", -1), *word = g_strdup_printf(" %s ", lower);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strstr(units[i].names, word))
            return units[i].seconds;
    return 0;
}

bool runs_add(Runs *runs, Run run, GError **error)
{
    json_t *benchmark = json_object_get(runs->by_name, run.benchmark);
    if (!(run.value > LEAST_VALUE && run.value < MOST_VALUE))
        return error_fail(error, ANNEAL_ERROR_INVALID, "remove the runs that failed or were too short to time",
                          "a run of '%.100s' measured %g, which cannot be compared", run.benchmark, run.value);
    if (++runs->count > REPORT_MAX_RUNS || strlen(run.benchmark) > REPORT_MAX_NAME ||
        (!benchmark && json_object_size(runs->by_name) == REPORT_MAX_BENCHMARKS))
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "split the file",
                          "a report holds at most %d runs of %d benchmarks, with names of %d bytes", REPORT_MAX_RUNS,
                          REPORT_MAX_BENCHMARKS, REPORT_MAX_NAME);
    if (!benchmark) {
        benchmark = json_pack("{s:s, s:s, s:b, s:[]}", "name", run.benchmark, "unit", run.unit, "higher_is_better",
                              run.higher_is_better, "runs");
        json_object_set_new(runs->by_name, run.benchmark, benchmark);
    }
    if (g_strcmp0(json_text(benchmark, "unit"), run.unit) != 0)
        return error_fail(error, ANNEAL_ERROR_INVALID, "give every run a unit, or name it in the header",
                          "the runs of '%.100s' are in different units", run.benchmark);
    json_array_append_new(json_object_get(benchmark, "runs"), json_real(run.value));
    return true;
}

/* As after `hyperfine './old -n' './new -n'`. Reported whole for both builds, they would seem to be equally fast. */
static bool compares_programs(const json_t *results)
{
    const char *arguments = NULL;
    JSON_FOR_EACH (result, results) {
        const char *command = json_text(result, "command");
        const char *own = command ? strchrnul(command, ' ') : NULL;
        if (!own || !memchr(command, '/', (size_t)(own - command)) || (arguments && strcmp(own, arguments) != 0))
            return false;
        arguments = own;
    }
    return json_array_size(results) > 1 && g_strcmp0(json_text(json_array_get(results, 0), "command"),
                                                     json_text(json_array_get(results, 1), "command")) != 0;
}

static bool read_hyperfine(const json_t *results, Runs *runs, GError **error)
{
    if (!runs->options->only && compares_programs(results))
        return error_fail(
            error, ANNEAL_ERROR_INVALID,
            "pick one build's command with --only; if they are benchmarks of one build, name them with hyperfine -n",
            "the file seems to time several builds, such as '%.100s'",
            json_text(json_array_get(results, 0), "command"));
    JSON_FOR_EACH (result, results) {
        const char *command = json_text(result, "command");
        const json_t *times = json_object_get(result, "times"), *statuses = json_object_get(result, "exit_codes");
        if (!command || !json_array_size(times))
            return error_fail(error, ANNEAL_ERROR_INVALID, "send the file as hyperfine --export-json wrote it",
                              "one of the results has no command or no times");
        /* Some programs always exit with 1, but one that does so now and then did not do the same work. */
        JSON_FOR_EACH (status, statuses)
            if (json_is_null(status) || !json_equal(status, json_array_get(statuses, 0)))
                return error_fail(error, ANNEAL_ERROR_INVALID, "time it again without --ignore-failure",
                                  "some runs of '%.100s' failed", command);
        JSON_FOR_EACH (time, times) {
            if (!json_is_number(time))
                return error_fail(error, ANNEAL_ERROR_INVALID, "write the seconds without quotes",
                                  "a time of '%.100s' is not a number", command);
            if (!runs_add(runs, (Run){command, "s", false, json_number_value(time)}, error))
                return false;
        }
    }
    return true;
}

static bool read_google_benchmark(const json_t *entries, Runs *runs, GError **error)
{
    JSON_FOR_EACH (entry, entries) {
        if (g_strcmp0(json_text(entry, "run_type"), "aggregate") == 0 || json_text(entry, "aggregate_name") ||
            json_flag(entry, "skipped"))
            continue;
        const char *name = json_text(entry, "name");
        double unit = seconds_in_unit(json_text(entry, "time_unit"));
        if (!name || unit == 0)
            return error_fail(error, ANNEAL_ERROR_INVALID, "send the file as --benchmark_out wrote it",
                              "one of the benchmarks has no name or no time_unit");
        if (json_flag(entry, "error_occurred"))
            return error_fail(error, ANNEAL_ERROR_INVALID, "fix it, or leave it out with --benchmark_filter",
                              "the benchmark '%.100s' failed", name);
        /* A benchmark that asks for another clock has that in its name. */
        const char *clock = strstr(name, "/real_time") || strstr(name, "/manual_time") ? "real_time" : "cpu_time";
        if (!runs_add(runs, (Run){name, "s", false, json_double(entry, clock) * unit}, error))
            return false;
    }
    return runs->count || !json_array_size(entries) ||
           error_fail(error, ANNEAL_ERROR_INVALID, "run it without --benchmark_report_aggregates_only",
                      "the file has only summaries, and no runs");
}

/* Google Benchmark writes these bare words, which JSON lacks, in summaries such as a constant counter's. */
static char *without_infinities(const char *text)
{
    g_autoptr(GRegex) number = g_regex_new("(?<=\": )-?(?:NaN|Infinity)(?=,?\\r?$)",
                                           G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_NEWLINE_LF, 0, NULL);
    return g_regex_replace_literal(number, text, -1, 0, "null", 0, NULL);
}

/* Returns the format's name. */
static const char *read_json(const char *text, Runs *runs, GError **error)
{
    json_error_t problem;
    g_autofree char *finite = without_infinities(text);
    g_autoptr(json_t) document = json_loads(finite, 0, &problem);
    const json_t *results = json_object_get(document, "results"), *entries = json_object_get(document, "benchmarks");
    if (json_is_array(results))
        return read_hyperfine(results, runs, error) ? "hyperfine" : NULL;
    if (json_is_array(entries))
        return read_google_benchmark(entries, runs, error) ? "google-benchmark" : NULL;
    if (document)
        error_set(error, ANNEAL_ERROR_INVALID, "use hyperfine --export-json, --benchmark_out, or a CSV of runs",
                  "the JSON has neither hyperfine's results nor Google Benchmark's benchmarks");
    else
        error_set(error, ANNEAL_ERROR_INVALID, "check that the benchmark ran to its end",
                  "the JSON is damaged in line %d: %s", problem.line, problem.text);
    return NULL;
}

static bool keep_only(Runs *runs, const char *name, GError **error)
{
    json_t *wanted = json_incref(json_object_get(runs->by_name, name));
    if (!wanted) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
        for (void *at = json_object_iter(runs->by_name); at; at = json_object_iter_next(runs->by_name, at))
            g_ptr_array_add(names, (char *)json_object_iter_key(at));
        g_autofree char *first = g_strdup_printf("its first is '%s'", (char *)names->pdata[0]);
        g_autofree char *remedy = spelling_suggest(name, (const char *const *)names->pdata, first);
        return error_fail(error, ANNEAL_ERROR_INVALID, remedy, "the file has no benchmark '%.100s'", name);
    }
    json_object_clear(runs->by_name);
    runs->count = json_array_size(json_object_get(wanted, "runs"));
    return json_object_set_new(runs->by_name, name, wanted) == 0;
}

static bool check_choice(const char *what, const char *value, const char *first, const char *second, GError **error)
{
    return !value || strcmp(value, first) == 0 || strcmp(value, second) == 0 ||
           error_fail(error, ANNEAL_ERROR_USAGE, NULL, "%s is '%s' or '%s', not '%.20s'", what, first, second, value);
}

static char *text_of(GBytes *file, GError **error)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t size;
    const char *data = g_bytes_get_data(file, &size);
    g_autofree char *text = g_strndup(size ? data : "", size);
    if (g_utf8_validate_len(text, size, NULL))
        return g_strdup(text + (g_str_has_prefix(text, mark) ? strlen(mark) : 0));
    error_set(error, ANNEAL_ERROR_INVALID, "save it as CSV UTF-8", "the file is not UTF-8 text");
    return NULL;
}

json_t *report_parse(GBytes *file, const ReportOptions *options, GError **error)
{
    g_autoptr(json_t) by_name = json_object();
    Runs runs = {options, by_name, 0};
    if (!check_choice("the decimal mark", options->decimal_mark, ".", ",", error) ||
        !check_choice("better", options->better, "lower", "higher", error))
        return NULL;
    g_autofree char *text = text_of(file, error);
    if (!text)
        return NULL;
    const char *format = text[strspn(text, " \t\r\n")] == '{'    ? read_json(text, &runs, error)
                         : report_read_table(text, &runs, error) ? "csv"
                                                                 : NULL;
    if (format && !runs.count)
        error_set(error, ANNEAL_ERROR_INVALID, "check that the benchmark ran to its end", "the file has no runs");
    if (!format || !runs.count || (options->only && !keep_only(&runs, options->only, error)))
        return NULL;
    json_t *benchmarks = json_array();
    for (void *at = json_object_iter(by_name); at; at = json_object_iter_next(by_name, at))
        json_array_append(benchmarks, json_object_iter_value(at));
    return json_pack("{s:s, s:I, s:o}", "format", format, "runs", (json_int_t)runs.count, "benchmarks", benchmarks);
}
