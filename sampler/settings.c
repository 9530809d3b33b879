#include "sampler/settings.h"

#include <string.h>

#include "base/log.h"
#include "base/spelling.h"
#include "wire/heartbeat.h"
#include "wire/runtimes.h"

enum { MAX_FREQUENCY = 20000, MAX_INTERVAL_S = 3600, MAX_JOB_S = 7 * 24 * 3600, MAX_SPOOL_MB = 1 << 20 };
/* Two labels are the sampler's own. */
enum { MAX_LABELS = BATCH_MAX_LABELS - 2, MAX_LABEL_BYTES = BATCH_MAX_LABEL_BYTES / 2 };

static const Settings defaults = {
    .frequency = 99,
    .interval_s = 60,
    .spool_mb = 256,
    .heartbeat_s = HEARTBEAT_DEFAULT_INTERVAL_S,
    .max_frequency = 999,
    .max_seconds = 3600,
    .cpu_budget = 2,
};

#define SEE_HELP "see `anneal-sampler --help`"
#define misuse(error, ...) error_fail(error, ANNEAL_ERROR_USAGE, SEE_HELP, __VA_ARGS__)

static bool choose_sources(Settings *settings, const char *branches, GError **error)
{
    static const struct {
        const char *name;
        SampleSource best, worst;
    } choices[] = {
        {"auto", SOURCE_HARDWARE, SOURCE_TIMER},
        {"hardware", SOURCE_HARDWARE, SOURCE_HARDWARE},
        {"lookahead", SOURCE_LOOKAHEAD, SOURCE_LOOKAHEAD},
        {"off", SOURCE_TIMER, SOURCE_TIMER},
    };
    const char *names[G_N_ELEMENTS(choices) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        names[i] = choices[i].name;
        if (g_ascii_strcasecmp(branches, choices[i].name) == 0) {
            settings->best_source = choices[i].best;
            settings->worst_source = choices[i].worst;
            return true;
        }
    }
    g_autofree char *remedy = spelling_suggest(branches, names, SEE_HELP);
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "--branches takes auto, hardware, lookahead or off, not '%s'",
                      branches);
}

static bool choose_runtimes(Settings *settings, char **lists, GError **error)
{
    g_autofree char *joined = lists ? g_strjoinv(",", lists) : g_strdup("all");
    g_auto(GStrv) names = g_strsplit(*joined ? joined : " ", ",", -1);
    for (char **name = names; *name; name++) {
        if (!runtime_set_add(&settings->runtimes, *name, error))
            return false;
    }
    return true;
}

static bool check_range(const char *option, int value, int most, GError **error)
{
    return (value >= 1 && value <= most) || misuse(error, "%s takes 1 to %d", option, most);
}

static bool check_numbers(const Settings *settings, GError **error)
{
    return check_range("--frequency", settings->frequency, MAX_FREQUENCY, error) &&
           check_range("--max-frequency", settings->max_frequency, MAX_FREQUENCY, error) &&
           check_range("--interval", settings->interval_s, MAX_INTERVAL_S, error) &&
           check_range("--heartbeat", settings->heartbeat_s, MAX_INTERVAL_S, error) &&
           check_range("--max-seconds", settings->max_seconds, MAX_JOB_S, error) &&
           check_range("--spool-size", settings->spool_mb, MAX_SPOOL_MB, error) &&
           ((settings->cpu_budget > 0 && settings->cpu_budget <= 100) ||
            misuse(error, "--cpu-budget takes a percentage above 0"));
}

static bool check_labels(char **labels, GError **error)
{
    size_t bytes = 0;
    for (char **label = labels; *label; label++) {
        if (**label == '=' || !strchr(*label, '=') || strlen(*label) > BATCH_MAX_TEXT)
            return misuse(error, "--label takes KEY=VALUE, of at most %d bytes, not '%.100s'", BATCH_MAX_TEXT, *label);
        bytes += strlen(*label);
    }
    return (g_strv_length(labels) <= MAX_LABELS && bytes <= MAX_LABEL_BYTES) ||
           misuse(error, "there can be at most %d labels, of %d bytes in all", MAX_LABELS, MAX_LABEL_BYTES);
}

static bool check(const Settings *settings, GError **error)
{
    if (settings->counters && g_strv_length(settings->counters) > JOB_MAX_EVENTS)
        return misuse(error, "there can be at most %d events", JOB_MAX_EVENTS);
    if (settings->labels && !check_labels(settings->labels, error))
        return false;
    if (settings->pid < 0 || (settings->pid && settings->command))
        return misuse(error, "give either --pid PID or -- COMMAND");
    if (!settings_whole_host(settings) && (settings->cgroup || settings->dormant || settings->upload_binaries))
        return misuse(error, "--cgroup, --dormant and --upload-binaries take neither --pid nor a command");
    if (settings->output && (settings->dormant || settings->upload_binaries))
        return misuse(error, "--dormant and --upload-binaries need a server, not --output");
    return check_numbers(settings, error);
}

/* --pid 0, as from an empty shell variable, must not come to mean the whole host. */
static bool settle_pid(Settings *settings, GError **error)
{
    if (settings->pid == 0)
        return misuse(error, "--pid takes a process id");
    if (settings->pid == G_MININT)
        settings->pid = 0;
    return true;
}

/* "check" may come after the options too. Behind "--" it is a program like any other. */
static bool settle_check(Settings *settings, char **argv, GError **error)
{
    const char *word = settings->command && !settings->command[1] ? settings->command[0] : NULL;
    if (!word || g_strv_contains((const char *const *)argv, "--"))
        return true;
    if (strcmp(word, "check") == 0) {
        settings->check = TRUE;
        g_clear_pointer(&settings->command, g_strfreev);
        return true;
    }
    g_autofree char *program = g_find_program_in_path(word);
    return program || !spelling_nearest(word, (const char *const[]){"check", NULL}) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "did you mean 'check'?", "there is no program '%s'", word);
}

/* Such a slip in the service's file of variables would silently leave a default in force. */
static void warn_of_mistyped_variables(void)
{
    static const char prefix[] = "ANNEAL_";
    static const char *const known[] = {"SERVER", "TOKEN", "CA_FILE", "ALLOW_PLAIN_HTTP", "SAMPLER_OPTIONS", NULL};
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        bool is_ours = g_ascii_strncasecmp(*name, prefix, strlen(prefix)) == 0;
        const char *nearest = is_ours ? spelling_nearest(*name + strlen(prefix), known) : NULL;
        g_autofree char *meant = nearest ? g_strconcat(prefix, nearest, NULL) : NULL;
        if (meant && !g_getenv(meant))
            log_event(LOG_LEVEL_WARNING, NULL, "the variable %s is ignored; did you mean %s?", *name, meant);
    }
}

bool settings_parse(Settings *settings, char **argv, GError **error)
{
    *settings = defaults;
    settings->pid = G_MININT;
    settings->check = argv[0] && g_strcmp0(argv[1], "check") == 0;
    g_autofree char *branches = NULL;
    g_auto(GStrv) runtimes = NULL;
    const GOptionEntry entries[] = {
        {"service", 0, 0, G_OPTION_ARG_STRING, &settings->service, "What is running (the program's name)", "NAME"},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &settings->labels, "A label to select by; repeatable", "KEY=VALUE"},
        {"frequency", 'F', 0, G_OPTION_ARG_INT, &settings->frequency, "Samples a second of CPU time (99)", "HZ"},
        {"branches", 0, 0, G_OPTION_ARG_STRING, &branches, "auto, hardware, lookahead or off (auto)", "SOURCE"},
        {"interval", 0, 0, G_OPTION_ARG_INT, &settings->interval_s, "Seconds between batches (60)", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &settings->output, "Write batches here, with no server", "FILE"},
        {"pid", 'p', 0, G_OPTION_ARG_INT, &settings->pid, "Sample this process until it ends", "PID"},
        {"stacks", 'g', 0, G_OPTION_ARG_NONE, &settings->stacks, "Take call stacks too, as on a whole host", NULL},
        {"off-cpu", 0, 0, G_OPTION_ARG_NONE, &settings->off_cpu, "Take stacks of waiting too", NULL},
        {"event", 'e', 0, G_OPTION_ARG_STRING_ARRAY, &settings->counters, "Take stacks on a counter; repeatable",
         "NAME"},
        {"runtimes", 0, 0, G_OPTION_ARG_STRING_ARRAY, &runtimes, "In stacks: " RUNTIME_CHOICES " (all)", "NAME,..."},
        {"spool", 0, 0, G_OPTION_ARG_FILENAME, &settings->spool, "Where batches wait for the server", "DIR"},
        {"spool-size", 0, 0, G_OPTION_ARG_INT, &settings->spool_mb, "The most that may wait (256)", "MB"},
        {"no-work", 0, 0, G_OPTION_ARG_NONE, &settings->no_work, "Measure no work for `anneal gains`", NULL},
        {"metrics-path", 0, 0, G_OPTION_ARG_STRING_ARRAY, &settings->metrics_paths,
         "Another page than /metrics to read work from; repeatable", "PATH"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &settings->cgroup, "Host: only this cgroup and those in it", "PATH"},
        {"dormant", 0, 0, G_OPTION_ARG_NONE, &settings->dormant, "Host: sample only when a job says so", NULL},
        {"heartbeat", 0, 0, G_OPTION_ARG_INT, &settings->heartbeat_s, "Host: seconds between heartbeats (10)",
         "SECONDS"},
        {"max-frequency", 0, 0, G_OPTION_ARG_INT, &settings->max_frequency, "Host: the most a job gets (999)", "HZ"},
        {"max-seconds", 0, 0, G_OPTION_ARG_INT, &settings->max_seconds, "Host: the longest job (3600)", "SECONDS"},
        {"cpu-budget", 0, 0, G_OPTION_ARG_DOUBLE, &settings->cpu_budget, "Host: the most of all CPUs to use (2)",
         "PERCENT"},
        {"upload-binaries", 0, 0, G_OPTION_ARG_NONE, &settings->upload_binaries,
         "Host: send those that the server has no symbols for", NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &settings->version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings->command, NULL, "[-- COMMAND...]"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Samples the whole host, or one process with its threads and children, and uploads what they ran.\n"
                 "`anneal-sampler check` says what this host supports.");
    g_option_context_set_description(context,
                                     "Example:\n  anneal-sampler --service search -- ./search-backend --port 80\n");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_set_main_group(context, http_client_option_group(&settings->server));
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv + settings->check);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause)) {
        g_autofree char *remedy = spelling_suggest_option(context, cause);
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "%s", cause->message);
    }
    warn_of_mistyped_variables();
    return settings->version || (settle_pid(settings, error) && settle_check(settings, argv, error) &&
                                 choose_sources(settings, branches ? branches : "auto", error) &&
                                 choose_runtimes(settings, runtimes, error) && check(settings, error));
}

GHashTable *settings_labels(const Settings *settings)
{
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (char **label = settings->labels; label && *label; label++) {
        size_t key_length = strcspn(*label, "=");
        g_hash_table_insert(labels, g_strndup(*label, key_length), g_strdup(*label + key_length + 1));
    }
    return labels;
}

void settings_clear(Settings *settings)
{
    g_free(settings->service);
    g_strfreev(settings->labels);
    g_free(settings->output);
    g_strfreev(settings->counters);
    g_free(settings->spool);
    g_strfreev(settings->metrics_paths);
    g_free(settings->cgroup);
    g_strfreev(settings->command);
    http_client_options_clear(&settings->server);
}
