#include "service/filter.h"

#include <string.h>

#include "base/terms.h"
#include "storage/batches.h"

bool filter_parse_time(const char *text, int64_t *seconds, GError **error)
{
    /* GLib insists on a time of day with seconds. */
    g_autoptr(GRegex) minutes = g_regex_new("^(.{10}[Tt ]\\d\\d:\\d\\d)(?!:)", 0, 0, NULL);
    g_autofree char *whole = strlen(text) <= strlen("2000-01-01")
                                 ? g_strconcat(text, "T00:00:00", NULL)
                                 : g_regex_replace(minutes, text, -1, 0, "\\1:00", 0, NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = whole ? g_date_time_new_from_iso8601(whole, utc) : NULL;
    if (!time || g_date_time_to_unix(time) <= 0)
        return error_fail(error, ANNEAL_ERROR_USAGE,
                          "write it like 2027-01-31 or 2027-01-31T14:30+01:00; the default zone is UTC",
                          "'%s' is not a time", text);
    *seconds = g_date_time_to_unix(time);
    return true;
}

static bool add_term(json_t *selector, json_t *labels, char *term, GError **error)
{
    char *equals = strchr(term, '=');
    if (!equals || equals == term)
        return error_fail(error, ANNEAL_ERROR_USAGE, "write it like service=search,region=eu,since=2027-01-31",
                          "'%s' is not KEY=VALUE", term);
    *equals = '\0';
    const char *key = g_strstrip(term), *value = g_strstrip(equals + 1);
    bool is_time = strcmp(key, "since") == 0 || strcmp(key, "until") == 0;
    json_t *target = is_time || strcmp(key, "service") == 0 || strcmp(key, "host") == 0 ? selector : labels;
    int64_t seconds = 0;
    if (json_object_get(target, key))
        return error_fail(error, ANNEAL_ERROR_USAGE, "give each key one value", "the selector has '%s' twice", key);
    if (is_time && !filter_parse_time(value, &seconds, error))
        return false;
    json_object_set_new(target, key, is_time ? json_integer(seconds) : json_string(value));
    return true;
}

json_t *selector_parse(const char *text, GError **error)
{
    if (text && (strlen(text) > SELECTOR_MAX_BYTES || !g_utf8_validate(text, -1, NULL))) {
        error_set(error, ANNEAL_ERROR_USAGE, NULL, "a selector is at most %d bytes of UTF-8", SELECTOR_MAX_BYTES);
        return NULL;
    }
    g_autoptr(json_t) selector = json_object();
    g_autoptr(json_t) labels = json_object();
    g_auto(GStrv) terms = terms_split(text);
    for (char **term = terms; *term; term++)
        if (*g_strstrip(*term) && !add_term(selector, labels, *term, error))
            return NULL;
    if (json_object_size(labels))
        json_object_set(selector, "labels", labels);
    return g_steal_pointer(&selector);
}

char *selector_text(const json_t *selector)
{
    return json_dumps(selector, JSON_COMPACT | JSON_SORT_KEYS);
}

/* Takes exception. Returns false if it sets no condition, and so matches everything. */
static bool add_exception(json_t *filter, json_t *exception)
{
    bool has_conditions = json_object_size(exception) > 0;
    if (!json_object_get(filter, "except"))
        json_object_set_new(filter, "except", json_array());
    json_array_append_new(json_object_get(filter, "except"), exception);
    return has_conditions;
}

static json_t *copy_without(const json_t *object, const char *const *keys)
{
    json_t *copy = json_deep_copy(object);
    for (; *keys; keys++)
        json_object_del(copy, *keys);
    return copy;
}

json_t *filter_for_build(const json_t *selector, const json_t *exclusions, const char *build_id)
{
    g_autoptr(json_t) filter = copy_without(selector, (const char *[]){"release", "build_id", NULL});
    JSON_FOR_EACH (exclusion, exclusions) {
        const char *only = json_text(exclusion, "build_id");
        if ((!only || strcmp(only, build_id) == 0) &&
            !add_exception(filter, copy_without(exclusion, (const char *[]){"id", "build_id", "note", NULL})))
            return NULL;
    }
    return g_steal_pointer(&filter);
}

json_t *filter_without_period(const json_t *filter)
{
    return copy_without(filter, (const char *[]){"since", "until", NULL});
}

bool filter_needs_hosts(const json_t *filter)
{
    bool needs = json_object_get(filter, "host") || json_object_get(filter, "labels");
    JSON_FOR_EACH (exception, json_object_get(filter, "except"))
        needs = needs || json_object_get(exception, "host");
    return needs;
}

static int64_t next_bound(const json_t *period, int64_t after)
{
    int64_t since = json_int(period, "since"), until = json_int(period, "until");
    return since > after ? since : until > after ? until : INT64_MAX;
}

int64_t filter_next_change(const json_t *filter, int64_t after)
{
    int64_t next = next_bound(filter, after);
    JSON_FOR_EACH (exception, json_object_get(filter, "except"))
        next = MIN(next, next_bound(exception, after));
    return next;
}

/* Removes the bounds of a period that all of [begin, end) satisfies. Returns false if the two do not overlap. */
static bool narrow_period(json_t *period, int64_t begin, int64_t end)
{
    int64_t since = json_int(period, "since");
    int64_t until = json_object_get(period, "until") ? json_int(period, "until") : INT64_MAX;
    if (since <= begin)
        json_object_del(period, "since");
    if (until >= end)
        json_object_del(period, "until");
    return MAX(since, begin) < MIN(until, end);
}

json_t *filter_for_period(const json_t *filter, int64_t since, int64_t until)
{
    g_autoptr(json_t) narrowed = copy_without(filter, (const char *[]){"except", NULL});
    if (!narrow_period(narrowed, since, until))
        return NULL;
    JSON_FOR_EACH (exception, json_object_get(filter, "except")) {
        g_autoptr(json_t) copy = json_deep_copy(exception);
        if (narrow_period(copy, since, until) && !add_exception(narrowed, g_steal_pointer(&copy)))
            return NULL;
    }
    return g_steal_pointer(&narrowed);
}

json_t *filter_for_hour(const json_t *filter, int64_t hour)
{
    return filter_for_period(filter, hour * SECONDS_PER_HOUR, (hour + 1) * SECONDS_PER_HOUR);
}

json_t *filter_except_host(const json_t *filter, const char *host)
{
    json_t *others = json_deep_copy(filter);
    add_exception(others, json_pack("{s:s}", "host", host));
    return others;
}
