#include "base/spelling.h"

#include <string.h>

enum { LONGEST_WORD = 256 };

/* Levenshtein's distance, ignoring letter case. */
static size_t edits_between(const char *word, size_t length, const char *other)
{
    size_t row[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(word[i - 1]) != g_ascii_tolower(*other));
            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
        }
    }
    return row[length];
}

const char *spelling_nearest(const char *word, const char *const *candidates)
{
    size_t length = strlen(word), fewest = MAX(length / 3, 2) + 1;
    const char *nearest = NULL;
    for (; length <= LONGEST_WORD && *candidates; candidates++) {
        size_t edits = edits_between(word, length, *candidates);
        if (edits < fewest && edits < length) {
            fewest = edits;
            nearest = *candidates;
        }
    }
    return nearest;
}

char *spelling_suggest(const char *word, const char *const *candidates, const char *otherwise)
{
    const char *nearest = spelling_nearest(word, candidates);
    return nearest ? g_strdup_printf("did you mean '%s'?", nearest) : g_strdup(otherwise);
}

/* Without their dashes. GLib shows a context's options only in its help. */
static char **options_of(GOptionContext *context)
{
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
    g_autoptr(GRegex) option = g_regex_new("^  (?:-., )?--([\\w-]+)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (g_regex_match(option, help, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

char *spelling_suggest_option(GOptionContext *context, const GError *cause)
{
    const char *given =
        g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION) ? strchr(cause->message, '-') : NULL;
    given = given ? given + strspn(given, "-") : "";
    g_autofree char *word = g_strndup(given, strcspn(given, "="));
    g_auto(GStrv) names = options_of(context);
    const char *nearest = spelling_nearest(word, (const char *const *)names);
    for (char **name = names; *name && !nearest && strlen(word) > 1; name++)
        nearest = g_str_has_prefix(*name, word) ? *name : NULL;
    /* GLib also calls an option unknown if it is given a value and takes none. */
    return nearest && (strcmp(nearest, word) != 0 || !strchr(given, '='))
               ? g_strdup_printf("did you mean --%s?", nearest)
               : g_strdup_printf("see `%s --help`", g_get_prgname());
}
