#include "sampler/settings.h"

#include <string.h>

enum { DEFAULT_FREQUENCY = 99, MAX_FREQUENCY = 20000, DEFAULT_INTERVAL_S = 60, MAX_INTERVAL_S = 3600 };

#define misuse(error, ...) error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal-sampler --help`", __VA_ARGS__)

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
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (g_ascii_strcasecmp(branches, choices[i].name) == 0) {
            settings->best_source = choices[i].best;
            settings->worst_source = choices[i].worst;
            return true;
        }
    }
    return misuse(error, "--branches takes auto, hardware, lookahead or off, not '%s'", branches);
}

static bool check(const Settings *settings, GError **error)
{
    if (settings->frequency < 1 || settings->frequency > MAX_FREQUENCY)
        return misuse(error, "--frequency takes 1 to %d", MAX_FREQUENCY);
    if (settings->interval_s < 1 || settings->interval_s > MAX_INTERVAL_S)
        return misuse(error, "--interval takes 1 to %d", MAX_INTERVAL_S);
    if (settings->labels && g_strv_length(settings->labels) > BATCH_MAX_LABELS)
        return misuse(error, "there can be at most %d labels", BATCH_MAX_LABELS);
    for (char **label = settings->labels; label && *label; label++) {
        if (**label == '=' || !strchr(*label, '=') || strlen(*label) > BATCH_MAX_TEXT)
            return misuse(error, "--label takes KEY=VALUE, of at most %d bytes, not '%.100s'", BATCH_MAX_TEXT, *label);
    }
    if (settings->pid < 0 || (settings->pid != 0) == (settings->command != NULL))
        return misuse(error, "give either --pid PID or -- COMMAND");
    return true;
}

bool settings_parse(Settings *settings, char **argv, GError **error)
{
    *settings = (Settings){.frequency = DEFAULT_FREQUENCY, .interval_s = DEFAULT_INTERVAL_S};
    g_autofree char *branches = NULL;
    const GOptionEntry entries[] = {
        {"service", 0, 0, G_OPTION_ARG_STRING, &settings->service, "What is running (the program's name)", "NAME"},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &settings->labels, "A label to select by; repeatable", "KEY=VALUE"},
        {"frequency", 'F', 0, G_OPTION_ARG_INT, &settings->frequency, "Samples a second of CPU time (99)", "HZ"},
        {"branches", 0, 0, G_OPTION_ARG_STRING, &branches, "auto, hardware, lookahead or off (auto)", "SOURCE"},
        {"interval", 0, 0, G_OPTION_ARG_INT, &settings->interval_s, "Seconds between batches (60)", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &settings->output, "Write batches here, with no server", "FILE"},
        {"pid", 'p', 0, G_OPTION_ARG_INT, &settings->pid, "Sample this process until it ends", "PID"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &settings->version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings->command, NULL, "[-- COMMAND...]"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context,
                                 "Samples a process with its threads and children, and uploads what they ran.");
    g_option_context_set_description(context,
                                     "Example:\n  anneal-sampler --service search -- ./search-backend --port 80\n");
    g_option_context_set_strict_posix(context, TRUE);
    g_option_context_set_main_group(context, http_client_option_group(&settings->server));
    g_option_context_add_main_entries(context, entries, NULL);

    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause))
        return misuse(error, "%s", cause->message);
    return settings->version ||
           (choose_sources(settings, branches ? branches : "auto", error) && check(settings, error));
}

void settings_clear(Settings *settings)
{
    g_free(settings->service);
    g_strfreev(settings->labels);
    g_free(settings->output);
    g_strfreev(settings->command);
    http_client_options_clear(&settings->server);
}
