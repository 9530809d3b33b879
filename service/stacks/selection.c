#include "service/stacks/selection.h"

#include <string.h>

#include "base/build_id.h"
#include "base/terms.h"
#include "service/filter.h"
#include "storage/batches.h"

enum { DEFAULT_HOURS = 24, UNIX_TIME_DIGITS = 10, MAX_AGE_DIGITS = 9, LEAST_ROUNDED_AGE_S = 300 };

/* Longer ages begin where roll-ups do, which spares reading the finer pieces at their edge. */
static int64_t time_of_age(int64_t age_s)
{
    int64_t step = age_s >= SECONDS_PER_DAY ? SECONDS_PER_HOUR : age_s >= LEAST_ROUNDED_AGE_S ? SECONDS_PER_MINUTE : 1;
    return MAX((time(NULL) - age_s) / step * step, 1);
}

bool selection_parse_time(const char *text, int64_t *seconds, GError **error)
{
    static const char units[] = "smhdw";
    static const int64_t unit_seconds[] = {1, 60, 3600, 86400, 7 * 86400};
    const char *number = text + (*text == '-');
    size_t digits = strspn(number, G_CSET_DIGITS);
    const char *unit = number[digits] && !number[digits + 1] ? strchr(units, g_ascii_tolower(number[digits])) : NULL;
    if (unit && digits && digits <= MAX_AGE_DIGITS)
        *seconds = time_of_age(g_ascii_strtoll(number, NULL, 10) * unit_seconds[unit - units]);
    else if (digits == UNIX_TIME_DIGITS && !text[digits] && *text > '0')
        *seconds = g_ascii_strtoll(text, NULL, 10);
    else if (g_ascii_strcasecmp(text, "now") == 0)
        *seconds = time(NULL) + 1;
    else if (!filter_parse_time(text, seconds, NULL))
        return error_fail(error, ANNEAL_ERROR_USAGE,
                          "write an age like 15m, 6h or 7d, or a time like 2027-01-31T14:30+01:00 (UTC by default)",
                          "'%s' is not a time", text);
    return true;
}

char *selection_format_time(int64_t seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    return time ? g_date_time_format_iso8601(time) : g_strdup_printf("%" G_GINT64_FORMAT, seconds);
}

bool selection_parse_job(const char *text, int64_t *id, GError **error)
{
    return g_ascii_string_to_signed(text, 10, 1, INT64_MAX, id, NULL) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "`anneal profile --list` shows the jobs", "'%s' is not a job's number",
                      text);
}

static json_t *parse_value(const char *key, const char *value, GError **error)
{
    int64_t number;
    BuildId id;
    if (strcmp(key, "since") == 0 || strcmp(key, "until") == 0)
        return selection_parse_time(value, &number, error) ? json_integer(number) : NULL;
    if (strcmp(key, "build_id") == 0)
        return build_id_parse(&id, value, error) ? json_string(build_id_hex(&id).text) : NULL;
    if (strcmp(key, "job") == 0)
        return selection_parse_job(value, &number, error) ? json_integer(number) : NULL;
    return json_string(value);
}

bool selection_set(json_t *selection, const char *key, const char *value, GError **error)
{
    static const char *const own_keys[] = {"service", "host", "build_id", "job", "since", "until", NULL};
    if (!value)
        return true;
    if (!g_utf8_validate(key, -1, NULL) || !g_utf8_validate(value, -1, NULL))
        return error_fail(error, ANNEAL_ERROR_USAGE, NULL, "a selection must be UTF-8");
    bool is_label = !g_strv_contains(own_keys, key);
    if (is_label && !json_object_get(selection, "labels"))
        json_object_set_new(selection, "labels", json_object());
    json_t *target = is_label ? json_object_get(selection, "labels") : selection;
    if (json_object_get(target, key))
        return error_fail(error, ANNEAL_ERROR_USAGE, "give each key one value", "the selection has '%s' twice", key);
    return json_object_set_new(target, key, parse_value(key, value, error)) == 0;
}

bool selection_set_all(json_t *selection, const char *text, GError **error)
{
    g_auto(GStrv) terms = terms_split(text);
    for (char **term = terms; *term; term++) {
        g_auto(GStrv) parts = g_strsplit(g_strstrip(*term), "=", 2);
        if (!parts[0])
            continue;
        if (!parts[1] || !*g_strstrip(parts[0]))
            return error_fail(error, ANNEAL_ERROR_USAGE, "write it like host=web1,region=eu,since=2h",
                              "'%s' is not KEY=VALUE", *term);
        const char *key = strcmp(parts[0], "build-id") == 0 ? "build_id" : parts[0];
        if (!selection_set(selection, key, g_strstrip(parts[1]), error))
            return false;
    }
    return true;
}

json_t *selection_base(const json_t *selection, const json_t *changes)
{
    json_t *base = json_deep_copy(selection);
    if (json_int(changes, "job") || json_int(changes, "since") || json_int(changes, "until")) {
        json_object_del(base, "job");
        json_object_del(base, "since");
        json_object_del(base, "until");
    }
    json_object_update_recursive(base, (json_t *)changes);
    return base;
}

bool selection_finish(json_t *selection, GError **error)
{
    int64_t since = json_int(selection, "since"), until = json_int(selection, "until");
    if (until && since >= until)
        return error_fail(error, ANNEAL_ERROR_USAGE, "with ages, since is the greater: since=2h,until=1h",
                          "the period ends before it begins");
    int64_t first_hour = (until ? until : time(NULL)) / SECONDS_PER_HOUR - DEFAULT_HOURS;
    if (!since && !json_int(selection, "job"))
        json_object_set_new(selection, "since", json_integer(MAX(first_hour, 0) * SECONDS_PER_HOUR));
    return true;
}

static void describe_terms(const json_t *terms, GString *text)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)terms, key, value)
    {
        if (json_is_object(value))
            describe_terms(value, text);
        else if (json_is_string(value))
            g_string_append_printf(text, "%s%s=%s", text->len ? ", " : "", key, json_string_value(value));
    }
}

char *selection_describe(const json_t *selection)
{
    GString *text = g_string_new(NULL);
    describe_terms(selection, text);
    if (json_int(selection, "job"))
        g_string_append_printf(text, "%sjob %" G_GINT64_FORMAT, text->len ? ", " : "", json_int(selection, "job"));
    return g_string_free(text->len ? text : g_string_assign(text, "all hosts"), FALSE);
}
