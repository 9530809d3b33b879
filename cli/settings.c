#include "cli/settings.h"

#include <string.h>

#include "base/files.h"
#include "base/spelling.h"

/* Values */

typedef struct {
    const char *letters;
    int64_t sizes[4];
    const char *endings[4][6]; /* what else may follow each letter */
    const char *remedy;
} Units;

static const Units bytes = {"kmgt",
                            {1L << 10, 1L << 20, 1L << 30, 1L << 40},
                            {{"b", "ib"}, {"b", "ib"}, {"b", "ib"}, {"b", "ib"}},
                            "write it like 512M or 4G"};
static const Units seconds = {"smhd",
                              {1, 60, 3600, 86400},
                              {{"ec", "econd", "econds"}, {"in", "inute", "inutes"}, {"our", "ours"}, {"ay", "ays"}},
                              "write it like 90s, 10m, 6h or 1d"};

/* Only 0 needs no unit. */
static bool parse_amount(const char *text, const Units *units, int64_t *value, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    char *rest;
    double number = g_ascii_strtod(lower, &rest);
    const char *unit = rest != lower && *g_strchug(rest) ? strchr(units->letters, *rest) : NULL;
    double amount = unit ? number * (double)units->sizes[unit - units->letters] : 0;
    bool ends_well = unit && (!rest[1] || g_strv_contains(units->endings[unit - units->letters], rest + 1));
    if (strcmp(text, "0") != 0 && !(ends_well && amount >= 0 && amount < 0x1p50))
        return error_fail(error, ANNEAL_ERROR_USAGE, units->remedy, "'%s' is not an amount with a unit", text);
    *value = (int64_t)amount;
    return true;
}

bool settings_parse_time(const char *text, int64_t *value_s, GError **error)
{
    return parse_amount(text, &seconds, value_s, error);
}

static bool parse_flag(const char *text, bool *value, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    *value = g_strv_contains((const char *[]){"1", "true", "yes", "on", NULL}, lower);
    return *value || g_strv_contains((const char *[]){"0", "false", "no", "off", NULL}, lower) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "write true or false", "'%s' is neither true nor false", text);
}

/* Borrows texts. */
static bool assign(const Setting *setting, char **texts, void *field, GError **error)
{
    const char *text = texts[0] ? texts[g_strv_length(texts) - 1] : setting->fallback;
    if (setting->kind == SETTING_LIST)
        *(char ***)field = texts;
    else if (setting->kind == SETTING_TEXT)
        *(const char **)field = text;
    else if (text && setting->kind == SETTING_FLAG)
        return parse_flag(text, field, error);
    else if (text && setting->kind == SETTING_COUNT)
        return g_ascii_string_to_signed(text, 10, 0, INT32_MAX, field, NULL) ||
               error_fail(error, ANNEAL_ERROR_USAGE, "write it in digits alone", "'%s' is not a count", text);
    else if (text)
        return parse_amount(text, setting->kind == SETTING_SIZE ? &bytes : &seconds, field, error);
    return true;
}

/* The file */

static bool check_known(const Setting *table, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (const Setting *setting = table; setting->name; setting++)
        g_ptr_array_add(names, (void *)setting->name);
    if (g_strv_contains((const char *const *)names->pdata, name))
        return true;
    g_autofree char *remedy =
        spelling_suggest(name, (const char *const *)names->pdata, "`anneal server --help` lists them");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no setting '%.60s'", name);
}

/* Adds the line's value to those of its name. A name may also be spelled as its flag or its variable. */
static bool read_line(const Setting *table, const char *line, GHashTable *values, GError **error)
{
    static const char pattern[] = "^(?:--|anneal_)?([\\w-]+)\\s*=\\s*(?|\"([^\"]*)\"|'([^']*)'|(.*?))(?:\\s+#.*)?$";
    g_autoptr(GRegex) form = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, line, 0, &match))
        return error_fail(error, ANNEAL_ERROR_USAGE, "write it like listen = 127.0.0.1:7460, or begin it with #",
                          "this is not NAME = VALUE");
    g_autofree char *spelled = g_match_info_fetch(match, 1);
    g_autofree char *name = g_strdelimit(g_ascii_strdown(spelled, -1), "_", '-');
    g_autofree char *value = g_match_info_fetch(match, 2);
    if (!check_known(table, name, error))
        return false;
    if (!g_hash_table_contains(values, name))
        g_hash_table_insert(values, g_strdup(name), g_strv_builder_new());
    if (*value)
        g_strv_builder_add(g_hash_table_lookup(values, name), value);
    return true;
}

static bool read_file(const Setting *table, const char *path, GHashTable *values, GError **error)
{
    g_autofree char *text = files_read_text(path, error);
    if (!text)
        return false;
    g_auto(GStrv) lines = g_regex_split_simple("\\R", text, 0, 0);
    for (size_t i = 0; lines[i]; i++) {
        if (!strchr("#;", *g_strstrip(lines[i])) && !read_line(table, lines[i], values, error)) {
            g_prefix_error(error, "%s, line %zu: ", path, i + 1);
            return false;
        }
    }
    return true;
}

/* The command line */

typedef struct {
    char **texts;
    gboolean is_on;
    char *help;
} Given;

static void given_clear(void *data)
{
    Given *given = data;
    g_strfreev(given->texts);
    g_free(given->help);
}

static GOptionEntry entry_for(const Setting *setting, Given *given)
{
    static const char *const placeholders[] = {[SETTING_COUNT] = "N", [SETTING_SIZE] = "SIZE", [SETTING_TIME] = "TIME"};
    const int flags = setting->help ? 0 : G_OPTION_FLAG_HIDDEN;
    given->help = setting->help && setting->fallback
                      ? g_strdup_printf("%s (default: %s)", setting->help, setting->fallback)
                      : g_strdup(setting->help);
    if (setting->kind == SETTING_FLAG)
        return (GOptionEntry){setting->name, 0, flags, G_OPTION_ARG_NONE, &given->is_on, given->help, NULL};
    const char *placeholder = setting->placeholder ? setting->placeholder : placeholders[setting->kind];
    return (GOptionEntry){setting->name, 0,           flags,      G_OPTION_ARG_FILENAME_ARRAY,
                          &given->texts, given->help, placeholder};
}

static bool parse_flags(const Setting *table, GArray *given, char **path, const CommandHelp *help,
                        const GOptionEntry *more, int *argc, char ***argv, GError **error)
{
    const GOptionEntry config = {"config", .arg = G_OPTION_ARG_FILENAME, .arg_data = path,
                                 .description = "Settings, as lines like `listen = [::1]:7460`. Variables like "
                                                "ANNEAL_LISTEN override it, and flags override both.",
                                 .arg_description = "FILE"};
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    for (; more && more->long_name; more++)
        g_array_append_vals(entries, more, 1);
    g_array_append_val(entries, config);
    for (guint i = 0; i < given->len; i++) {
        GOptionEntry entry = entry_for(&table[i], &g_array_index(given, Given, i));
        g_array_append_val(entries, entry);
    }
    return options_parse(help, (GOptionEntry *)entries->data, NULL, argc, argv, error);
}

/* The texts of the first source that has the setting. *source becomes its name there. */
static char **choose(const Setting *setting, Given *given, GHashTable *file, char **source)
{
    if (given->texts || given->is_on) {
        *source = g_strconcat("--", setting->name, NULL);
        return given->is_on ? g_strdupv((char *[]){"true", NULL}) : g_steal_pointer(&given->texts);
    }
    g_autofree char *upper = g_strdelimit(g_ascii_strup(setting->name, -1), "-", '_');
    g_autofree char *variable = g_strconcat("ANNEAL_", upper, NULL);
    g_autofree char *value = g_strdup(g_getenv(variable));
    if (value && *g_strstrip(value)) {
        *source = g_steal_pointer(&variable);
        return setting->kind == SETTING_LIST ? g_regex_split_simple("\\s+", value, G_REGEX_RAW, 0)
                                             : g_strdupv((char *[]){value, NULL});
    }
    *source = g_strdup(setting->name);
    GStrvBuilder *lines = g_hash_table_lookup(file, setting->name);
    return lines ? g_strv_builder_end(lines) : g_new0(char *, 1);
}

GPtrArray *settings_parse(const Setting *table, void *target, const CommandHelp *help, const GOptionEntry *more,
                          int *argc, char ***argv, GError **error)
{
    g_autoptr(GArray) given = g_array_new(FALSE, TRUE, sizeof(Given));
    g_array_set_clear_func(given, given_clear);
    while (table[given->len].name)
        g_array_set_size(given, given->len + 1);
    g_autofree char *flag_path = NULL;
    if (!parse_flags(table, given, &flag_path, help, more, argc, argv, error))
        return NULL;
    const char *path = flag_path ? flag_path : g_getenv("ANNEAL_CONFIG");
    g_autoptr(GHashTable) file =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strv_builder_unref);
    if (path && *path && !read_file(table, path, file, error))
        return NULL;

    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (guint i = 0; i < given->len; i++) {
        g_autofree char *source = NULL;
        char **texts = choose(&table[i], &g_array_index(given, Given, i), file, &source);
        g_ptr_array_add(owned, texts);
        if (!assign(&table[i], texts, (char *)target + table[i].offset, error)) {
            g_prefix_error(error, "%s: ", source);
            return NULL;
        }
    }
    return g_steal_pointer(&owned);
}
