#include <errno.h>
#include <string.h>

#include "base/elf_image.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "pgo/gains/report.h"

typedef struct {
    char *release, *build_id, *binary, *only, *column, *better, *decimal_mark, *withdraw;
    gboolean as_json;
} Options;

static void options_clear(Options *options)
{
    char *texts[] = {options->release, options->build_id, options->binary,       options->only,
                     options->column,  options->better,   options->decimal_mark, options->withdraw};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* It may be a pipe, so it is read up to the limit and no further. */
static GBytes *read_file(const char *path, GError **error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    g_autofree char *data = g_malloc(REPORT_MAX_BYTES + 1);
    size_t size = file ? fread(data, 1, REPORT_MAX_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        error_set(error, ANNEAL_ERROR_INVALID, "check the path", "cannot read %s: %s", path, g_strerror(errno));
    else if (size > REPORT_MAX_BYTES)
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "split it", "%s is larger than %d MB", path, REPORT_MAX_BYTES >> 20);
    if (file && file != stdin)
        fclose(file);
    return *error ? NULL : g_bytes_new_take(g_steal_pointer(&data), size);
}

static void print_stored(const char *name, const json_t *stored)
{
    enum { MOST_LISTED = 20 };
    const json_t *benchmarks = json_object_get(stored, "benchmarks");
    const char *release = json_text(stored, "release"), *build_id = json_text(stored, "build_id");
    report_line("%s %.*s: report %" G_GINT64_FORMAT "%s", name, release ? -1 : SHORT_DIGEST,
                release ? release : build_id, json_int(stored, "id"),
                json_flag(stored, "duplicate") ? ", which was already there" : "");
    for (size_t i = 0; i < MIN(json_array_size(benchmarks), MOST_LISTED); i++) {
        const json_t *benchmark = json_array_get(benchmarks, i), *runs = json_object_get(benchmark, "runs");
        double sum = 0;
        JSON_FOR_EACH (run, runs)
            sum += json_number_value(run);
        report_line("  %s: %zu run%s, mean %s%s", json_text(benchmark, "name"), json_array_size(runs),
                    json_array_size(runs) == 1 ? "" : "s",
                    report_quantity(sum / (double)json_array_size(runs), json_text(benchmark, "unit")).text,
                    json_flag(benchmark, "higher_is_better") ? ", higher is better" : "");
    }
    if (json_array_size(benchmarks) > MOST_LISTED)
        report_line("  and %zu more", json_array_size(benchmarks) - MOST_LISTED);
    if (!build_id)
        log_message("no build is registered with --release %s; the report will go to the first that is", release);
}

static bool send_report(HttpClient *client, const char *name, const char *file, const Options *options, GError **error)
{
    g_autoptr(ElfImage) image = options->binary ? elf_image_from_path(options->binary, error) : NULL;
    g_autoptr(GBytes) bytes = image || !options->binary ? read_file(file, error) : NULL;
    if (!bytes)
        return false;
    g_autoptr(GString) path = remote_path("/v1/gains", name, "reports", NULL);
    http_query_add(path, "release", options->release);
    http_query_add(path, "build_id", image ? build_id_hex(&image->id).text : options->build_id);
    http_query_add(path, "only", options->only);
    http_query_add(path, "column", options->column);
    http_query_add(path, "better", options->better);
    http_query_add(path, "decimal_mark", options->decimal_mark);
    g_autoptr(json_t) stored =
        http_client_send_json(client, &(HttpRequest){.method = "POST", .path = path->str, .bytes = bytes}, error);
    if (stored && options->as_json)
        report_json(stored);
    else if (stored)
        print_stored(name, stored);
    return stored != NULL;
}

bool cmd_report(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "NAME FILE",
        "Adds benchmark results for one build, for `anneal gains` to compare.\n"
        "FILE is hyperfine's JSON, Google Benchmark's JSON, or a CSV with a run in each row; - is standard input.",
        "anneal report search-backend --release 4.2 hyperfine.json", 1, 2};
    g_auto(Options) options = {0};
    const GOptionEntry entries[] = {
        {"release", 0, 0, G_OPTION_ARG_STRING, &options.release, "The release that was timed", "LABEL"},
        {"binary", 0, 0, G_OPTION_ARG_FILENAME, &options.binary, "The build, if its release has several", "FILE"},
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &options.build_id, "The same, by its build-id", "ID"},
        {"only", 0, 0, G_OPTION_ARG_STRING, &options.only, "Take just this benchmark or command", "NAME"},
        {"column", 0, 0, G_OPTION_ARG_STRING, &options.column, "CSV: the column with the results", "HEADING"},
        {"better", 0, 0, G_OPTION_ARG_STRING, &options.better, "CSV: lower or higher, if the heading does not tell",
         "WAY"},
        {"decimal-mark", 0, 0, G_OPTION_ARG_STRING, &options.decimal_mark, "CSV: . or , if the numbers do not tell",
         "MARK"},
        {"withdraw", 0, 0, G_OPTION_ARG_STRING, &options.withdraw, "Remove an earlier report; takes no FILE", "NUMBER"},
        OPTION_JSON(&options.as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    bool names_build = options.release || options.binary || options.build_id;
    if (options.withdraw ? argc > 2 : argc < 3 || !names_build)
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal report --help`",
                          "give a file with its --release, --binary or --build-id; or else --withdraw");
    if (!options.withdraw)
        return send_report(client, argv[1], argv[2], &options, error);
    g_autoptr(json_t) reply = remote_call(
        client, "DELETE", remote_path("/v1/gains", argv[1], "reports", options.withdraw, NULL), NULL, error);
    if (reply)
        log_message("report %s of %s is withdrawn", options.withdraw, argv[1]);
    return reply != NULL;
}
