#include "base/terms.h"

static char *replaced(const char *text, const char *old, const char *new)
{
    GString *copy = g_string_new(text);
    g_string_replace(copy, old, new, 0);
    return g_string_free(copy, FALSE);
}

GStrv terms_split(const char *text)
{
    GStrv terms = g_regex_split_simple("(?<!\\\\),", text ? text : "", G_REGEX_RAW, 0);
    for (char **term = terms; *term; term++) {
        g_autofree char *escaped = *term;
        *term = replaced(escaped, "\\,", ",");
    }
    return terms;
}

char *terms_join(char *const *terms)
{
    if (!terms)
        return NULL;
    GString *text = g_string_new(NULL);
    for (char *const *term = terms; *term; term++) {
        if (term != terms)
            g_string_append(text, g_str_has_suffix(text->str, "\\") ? " ," : ",");
        g_autofree char *escaped = replaced(*term, ",", "\\,");
        g_string_append(text, escaped);
    }
    return g_string_free(text, FALSE);
}
