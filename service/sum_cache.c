#include "service/sum_cache.h"

#include <string.h>

#include "service/filter.h"
#include "service/history/cache.h"
#include "service/history/history.h"
#include "service/side_by_side.h"
#include "service/state.h"

/* A new hour reads one group and the other groups' sums, where it would read all 48 hours. */
enum { HOURS_PER_GROUP = 4, OLD_DAYS_GROUP = -1 };

/* One hour's or one day's part in the result. */
typedef struct {
    int64_t since, until;
    int64_t digest; /* of its batches */
    json_t *filter;
    double scale;
    int group;
} Term;

typedef struct {
    Service *service;
    const char *build_id;
    const char *scope; /* names the cached sums */
} Summer;

static void term_clear(void *term)
{
    json_decref(((Term *)term)->filter);
}

static bool passes(const SumRequest *request, const BuildHour *hour)
{
    g_autoptr(json_t) filter = filter_for_hour(request->filter, hour->hour);
    return filter != NULL;
}

double sum_cache_mean_samples(const SumRequest *request)
{
    double samples = 0;
    for (guint i = 0; i < request->hours->len; i++) {
        const BuildHour *hour = &g_array_index(request->hours, BuildHour, i);
        if (passes(request, hour))
            samples += (double)hour->samples * day_window_weight(request->window, hour->hour);
    }
    return samples;
}

/* For a recent day that is no longer kept hour by hour. */
static double mean_weight(const SumRequest *request, const BuildHour *hours, guint count)
{
    double weights = 0, shares = 0;
    for (const BuildHour *hour = hours; hour < hours + count; hour++) {
        if (passes(request, hour)) {
            weights += day_window_weight(request->window, hour->hour) * (double)(hour->samples + 1);
            shares += (double)(hour->samples + 1);
        }
    }
    return weights / shares;
}

/* A GArray of Term, oldest first. */
static GArray *plan_terms(const SumRequest *request, const Horizons *horizons)
{
    bool by_host = filter_needs_hosts(request->filter);
    g_autoptr(json_t) filter = history_widen(horizons, request->filter, by_host);
    int64_t retirement = request->retired_hour;
    GArray *terms = g_array_new(FALSE, FALSE, sizeof(Term));
    g_array_set_clear_func(terms, term_clear);
    const BuildHour *hours = (const BuildHour *)request->hours->data;
    for (guint first = 0, end = 0; first < request->hours->len; first = end) {
        int64_t hour = hours[first].hour, start = hour * SECONDS_PER_HOUR;
        bool is_old = day_window_is_old(request->window, hour), has_any = false;
        int64_t length =
            is_old ? SECONDS_PER_DAY : MAX(horizons_resolution(horizons, by_host, start), SECONDS_PER_HOUR);
        Term term = {.since = start / length * length, .until = start / length * length + length};
        for (; end < request->hours->len && hours[end].hour * SECONDS_PER_HOUR < term.until; end++) {
            term.digest ^= hours[end].digest;
            has_any = has_any || passes(request, &hours[end]);
        }
        term.filter = has_any ? filter_for_period(filter, term.since, term.until) : NULL;
        if (!term.filter)
            continue;
        term.group = is_old ? OLD_DAYS_GROUP : (int)(hour % HOURS_PER_DAY / HOURS_PER_GROUP);
        term.scale = retirement                             ? day_decay(hour, retirement)
                     : is_old || length == SECONDS_PER_HOUR ? day_window_weight(request->window, hour)
                                                            : mean_weight(request, hours + first, end - first);
        g_array_append_val(terms, term);
    }
    return terms;
}

/* Reads it in stretches within which the filter stays the same. */
static bool add_term(const Summer *summer, Sum *sum, const Term *term, bool may_lag, GError **error)
{
    g_autoptr(Sum) whole = sum_new();
    for (int64_t since = term->since, until; since < term->until; since = until) {
        until = MIN(filter_next_change(term->filter, since), term->until);
        g_autoptr(json_t) filter = filter_for_period(term->filter, since, until);
        if (!filter)
            continue;
        json_object_update_new(filter, json_pack("{s:I, s:I}", "since", (json_int_t)since, "until", (json_int_t)until));
        Sum *stretch = history_read_counts(summer->service, summer->build_id, filter, may_lag, error);
        if (!stretch)
            return false;
        sum_absorb(whole, stretch, 1);
    }
    sum_absorb(sum, g_steal_pointer(&whole), term->scale);
    return true;
}

static char *stamp_of(const Term *terms, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Term *term = terms; term < terms + count; term++) {
        g_autofree char *filter = selector_text(term->filter);
        g_string_append_printf(text, "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %a %s\n", term->since, term->digest,
                               term->scale, filter);
    }
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

typedef bool Filler(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error);

/* Adds what fill makes of the terms, which is cached under that name and reused while the terms stay the same. */
static bool add_cached(const Summer *summer, Sum *sum, const char *name, Filler *fill, const Term *terms, size_t count,
                       GError **error)
{
    if (count == 0)
        return true;
    g_autofree char *key = cache_key("%s %s %s", summer->build_id, summer->scope, name);
    g_autofree char *stamp = stamp_of(terms, count), *cached_stamp = NULL;
    g_autoptr(Contents) part = cache_load(summer->service, key, &cached_stamp);
    if (!part || strcmp(stamp, cached_stamp) != 0) {
        contents_free(part);
        part = contents_new();
        if (!fill(summer, contents_sum(part, summer->build_id), terms, count, error))
            return false;
        cache_save(summer->service, key, part, stamp);
    }
    sum_absorb(sum, contents_take_sum(part, summer->build_id), 1);
    return true;
}

typedef struct {
    const Summer *summer;
    const Term *terms;
    Sum *sums[SIDE_BY_SIDE_THREADS];
} TermReading;

static bool read_term(void *data, size_t number, unsigned worker, GError **error)
{
    TermReading *reading = data;
    if (!reading->sums[worker])
        reading->sums[worker] = sum_new();
    return add_term(reading->summer, reading->sums[worker], &reading->terms[number], false, error);
}

/* Each term is rounded by itself, so it makes no difference which thread adds it. */
static bool fill_from_terms(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error)
{
    TermReading reading = {.summer = summer, .terms = terms};
    bool ok = side_by_side(count, count, read_term, &reading, error);
    for (int worker = 0; worker < SIDE_BY_SIDE_THREADS; worker++)
        if (reading.sums[worker])
            sum_absorb(sum, reading.sums[worker], 1);
    return ok;
}

/* The terms are sorted by group. */
static bool fill_from_groups(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error)
{
    if (terms[0].group == terms[count - 1].group && terms[0].group == OLD_DAYS_GROUP)
        return fill_from_terms(summer, sum, terms, count, error);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && terms[end].group == terms[first].group)
            end++;
        g_autofree char *name = g_strdup_printf("group %d", terms[first].group);
        if (!add_cached(summer, sum, name, fill_from_terms, terms + first, end - first, error))
            return false;
    }
    return true;
}

static int compare_terms(const void *left, const void *right)
{
    const Term *a = left, *b = right;
    return a->group != b->group ? a->group - b->group : (a->since > b->since) - (a->since < b->since);
}

Sum *sum_cache_average_day(Service *service, const SumRequest *request, GError **error)
{
    Horizons horizons;
    if (!horizons_read(service->db, &horizons, error))
        return NULL;
    g_autoptr(GArray) terms = plan_terms(request, &horizons);
    g_autoptr(Sum) sum = sum_new();
    if (terms->len == 0)
        return g_steal_pointer(&sum);

    g_autofree char *filter_text = selector_text(request->filter);
    g_autofree char *scope = g_strconcat(request->user, " ", filter_text, NULL);
    const Summer summer = {service, request->build_id, scope};
    Term *past = (Term *)terms->data;
    const Term *newest = &past[terms->len - 1];
    bool may_grow = newest->until > request->window.last_hour * SECONDS_PER_HOUR;
    size_t past_count = terms->len - may_grow;
    qsort(past, past_count, sizeof *past, compare_terms);
    if (!add_cached(&summer, sum, "past", fill_from_groups, past, past_count, error) ||
        (may_grow && !add_term(&summer, sum, newest, request->may_lag, error)))
        return NULL;
    return g_steal_pointer(&sum);
}
