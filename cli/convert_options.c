#include "cli/convert_options.h"

#include <string.h>

#include "base/log.h"
#include "cli/options.h"

void convert_options_free(ConvertOptions *options)
{
    g_ptr_array_unref(options->inputs);
    g_free(options->binary);
    g_free(options->debug);
    g_free(options->output);
    g_free(options->recorded_name);
    g_free(options->newer_build);
    g_free(options);
}

static gboolean take_format(G_GNUC_UNUSED const char *flag, const char *name, void *data, GError **error)
{
    ConvertOptions *options = data;
    if (strcmp(name, "text") == 0)
        name = "llvm-text";
    else if (strcmp(name, "extbinary") == 0 || strcmp(name, "binary") == 0)
        name = "llvm";
    options->format = profile_format_parse(name, error);
    return options->format != NULL;
}

static gboolean take_input(const char *flag, const char *value, void *data, G_GNUC_UNUSED GError **error)
{
    ConvertOptions *options = data;
    g_auto(GStrv) paths = g_strsplit(value, ";", strcmp(flag, "--profile") == 0 ? 0 : 1);
    for (char **path = paths; *path; path++) {
        if (**path)
            g_ptr_array_add(options->inputs, g_strdup(*path));
    }
    options->has_profgen_counts |= strcmp(flag, "--unsymbolized-profile") == 0;
    return true;
}

static gboolean take_switch(const char *flag, const char *value, void *data, GError **error)
{
    ConvertOptions *options = data;
    bool on = strcmp(value, "1") == 0 || g_ascii_strcasecmp(value, "true") == 0;
    if (!on && strcmp(value, "0") != 0 && g_ascii_strcasecmp(value, "false") != 0)
        return error_fail(error, ANNEAL_ERROR_USAGE, NULL, "%s takes true or false, not '%s'", flag, value);
    if (strcmp(flag, "--use-offset") == 0)
        options->use_offset = on;
    else if (strcmp(flag, "--trim-cold-profile") == 0)
        options->trim = on;
    else if (strcmp(flag, "--ignore-build-id") == 0)
        options->ignore_build_id = on;
    else if (on && strcmp(flag, "--skip-symbolization") == 0)
        return take_format(flag, "counts", data, error);
    else if (on && strcmp(flag, "--prof-sym-list") == 0)
        log_message("warning: no symbol list is written; clang's -fprofile-sample-accurate makes unsampled code cold");
    return true;
}

/* What it would say is seen from the recording. */
static gboolean take_nothing(G_GNUC_UNUSED const char *flag, G_GNUC_UNUSED const char *value, G_GNUC_UNUSED void *data,
                             G_GNUC_UNUSED GError **error)
{
    return true;
}

static const char *const switches[] = {
    "use-offset",           "trim-cold-profile",    "ignore-build-id",
    "skip-symbolization",   "prof-sym-list",        "use-lbr",
    "ignore-stack-samples", "use-fs-discriminator", NULL,
};

/* The other converters also take one dash for two, underscores for dashes, and a switch with or without a value. */
static char *respell(const char *word)
{
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    if (name == word || length < 2)
        return g_strdup(word);
    g_autofree char *plain = g_strdelimit(g_strndup(name, length), "_", '-');
    bool needs_value = !name[length] && g_strv_contains(switches, plain);
    return g_strconcat("--", plain, needs_value ? "=true" : name + length, NULL);
}

static GOptionEntry hidden_callback(const char *name, GOptionArgFunc take)
{
    return (GOptionEntry){name, 0,   G_OPTION_FLAG_HIDDEN | G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take,
                          NULL, NULL};
}

static GOptionGroup *peer_flags(ConvertOptions *options)
{
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, options, NULL);
    const GOptionEntry entries[] = {
        hidden_callback("perfdata", take_input),
        hidden_callback("perfscript", take_input),
        hidden_callback("unsymbolized-profile", take_input),
        hidden_callback("profile", take_input),
        hidden_callback("profiler", take_nothing),
        {"debug-binary", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->debug, NULL, NULL},
        {"out", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->output, NULL, NULL},
        {0},
    };
    g_option_group_add_entries(group, entries);
    for (const char *const *name = switches; *name; name++)
        g_option_group_add_entries(group, (GOptionEntry[]){hidden_callback(*name, take_switch), {0}});
    return group;
}

static char *summary_with_formats(void)
{
    GString *text =
        g_string_new("Makes a profile from a sampler's --output file, perf.data or `perf script` text, with no "
                     "server.\nThe usual flags of llvm-profgen and create_llvm_prof work too.\n\nFormats:");
    for (const ProfileFormat *format = profile_formats(); format->name; format++)
        g_string_append_printf(text, "\n  %-14s %s", format->name, format->summary);
    return g_string_free(text, false);
}

ConvertOptions *convert_options_parse(int argc, char **argv, GError **error)
{
    g_autoptr(ConvertOptions) options = g_new(ConvertOptions, 1);
    *options = (ConvertOptions){.inputs = g_ptr_array_new_with_free_func(g_free), .use_offset = true};
    const GOptionEntry entries[] = {
        {"binary", 0, 0, G_OPTION_ARG_FILENAME, &options->binary, "The program or library that was sampled", "FILE"},
        {"debug", 0, 0, G_OPTION_ARG_FILENAME, &options->debug, "Its separate debug file", "FILE"},
        {"format", 0, 0, G_OPTION_ARG_CALLBACK, take_format, "What to write (default: what its compiler reads)", "F"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "Where to write it; - is standard output", "FILE"},
        {"fit-to", 0, 0, G_OPTION_ARG_FILENAME, &options->newer_build,
         "A build of newer source, to whose lines the counts are moved", "FILE"},
        {"trim", 0, 0, G_OPTION_ARG_NONE, &options->trim, "Leave out cold detail, as the server does", NULL},
        {"pid", 0, 0, G_OPTION_ARG_INT, &options->pid, "Use only this process of a perf recording", "PID"},
        {"profiled-binary-name", 0, 0, G_OPTION_ARG_FILENAME, &options->recorded_name,
         "The binary's name in a perf recording that has no build-ids", "NAME"},
        {0},
    };
    g_autofree char *summary = summary_with_formats();
    const CommandHelp help = {"INPUT... --binary FILE -o FILE", summary,
                              "anneal convert perf.data --binary ./server -o server.prof", 0, G_MAXINT};

    g_auto(GStrv) words = g_new0(char *, argc + 1);
    for (int i = 0; i < argc; i++)
        words[i] = respell(argv[i]);
    g_autofree char **rest = g_memdup2(words, (argc + 1) * sizeof *words);
    if (!options_parse(&help, entries, peer_flags(options), &argc, &rest, error))
        return NULL;
    for (int i = 1; i < argc; i++)
        g_ptr_array_add(options->inputs, g_strdup(rest[i]));

    const char *missing = !options->inputs->len ? "an INPUT" : !options->binary ? "--binary" : "-o";
    if (options->inputs->len && options->binary && options->output)
        return g_steal_pointer(&options);
    error_set(error, ANNEAL_ERROR_USAGE, "see `anneal convert --help`", "%s is missing", missing);
    return NULL;
}
