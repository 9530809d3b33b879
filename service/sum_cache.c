#include "service/sum_cache.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "service/filter.h"
#include "service/state.h"
#include "storage/batches.h"
#include "symbolizer/parallel.h"

/* A new hour reads one group and the other groups' sums, where it would read all 24 hours of the day. */
enum { HOURS_PER_GROUP = 4 };

/* One hour's part in the result. */
typedef struct {
    BuildHour hour;
    char *filter;
    double scale;
} Term;

typedef struct {
    Service *service;
    const char *build_id;
    char *scope; /* names the stored sums of several hours */
} Summer;

static void term_clear(void *term)
{
    g_free(((Term *)term)->filter);
}

static char *key_of(const Summer *summer, const char *scope, const char *part, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%s %s %s %" G_GINT64_FORMAT, summer->build_id, scope, part, number);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strconcat(SUM_CACHE_FOLDER "/", hash, NULL);
}

static Sum *load(const Summer *summer, const char *key, char **stamp)
{
    g_autoptr(GBytes) bytes = blobs_get(summer->service->blobs, key, NULL);
    return bytes ? sum_decode(bytes, stamp) : NULL;
}

/* A failure here only costs time later. */
static void save(const Summer *summer, const char *key, const Sum *sum, const char *stamp)
{
    g_autoptr(GBytes) bytes = sum_encode(sum, stamp);
    blobs_put(summer->service->blobs, key, bytes, BLOB_DERIVED, NULL);
}

static bool add_slice(const Summer *summer, Sum *sum, const Slice *slice, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = blobs_get(summer->service->blobs, slice->blob, &cause);
    if (!bytes && !g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autoptr(Batch) batch = bytes ? batch_decode(bytes, &cause) : NULL;
    if (!batch) {
        log_message("leaving out the stored batch %s: %s", slice->blob, cause->message);
        sum->unreadable += (uint64_t)slice->samples;
        return true;
    }
    for (guint i = 0; i < batch->binaries->len; i++) {
        const BatchBinary *binary = batch->binaries->pdata[i];
        if (strcmp(build_id_hex(&binary->id).text, summer->build_id) == 0)
            sum_add_binary(sum, batch->host, binary);
    }
    return true;
}

/* An hour's stamp is its last slice and that slice's batch. */
static BuildHour parse_hour_stamp(int64_t hour, const char *stamp)
{
    BuildHour state = {.hour = hour};
    char *batch;
    state.last_slice = g_ascii_strtoll(stamp, &batch, 10);
    g_strlcpy(state.last_batch, batch + (*batch == ' '), sizeof state.last_batch);
    return state;
}

/* Exact, and extended by the slices that have come since it was stored. */
static Sum *sum_hour(const Summer *summer, const Term *term, GError **error)
{
    Db *db = summer->service->db;
    g_autofree char *key = key_of(summer, term->filter, "hour", term->hour.hour);
    g_autofree char *stamp = g_strdup_printf("%" G_GINT64_FORMAT " %s", term->hour.last_slice, term->hour.last_batch);
    g_autofree char *stored_stamp = NULL;
    g_autoptr(Sum) stored = load(summer, key, &stored_stamp);
    if (stored && strcmp(stamp, stored_stamp) == 0)
        return g_steal_pointer(&stored);

    BuildHour earlier = parse_hour_stamp(term->hour.hour, stored ? stored_stamp : "");
    bool is_past = false;
    if (stored && !batches_hour_existed(db, summer->build_id, &earlier, &is_past, error))
        return NULL;
    bool can_extend = is_past && earlier.last_slice < term->hour.last_slice;
    g_autoptr(Sum) sum = can_extend ? g_steal_pointer(&stored) : sum_new();
    g_autoptr(GArray) slices =
        batches_slices(db, summer->build_id, &term->hour, can_extend ? earlier.last_slice : 0, term->filter, error);
    if (!slices)
        return NULL;
    for (guint i = 0; i < slices->len; i++) {
        if (summer->service->stopping) {
            error_set(error, ANNEAL_ERROR_UNAVAILABLE, "try again", "the server is stopping");
            return NULL;
        }
        if (!add_slice(summer, sum, &g_array_index(slices, Slice, i), error))
            return NULL;
    }
    if (can_extend || !is_past)
        save(summer, key, sum, stamp);
    return g_steal_pointer(&sum);
}

static char *stamp_of(const Term *terms, size_t count)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Term *term = terms; term < terms + count; term++)
        g_string_append_printf(text, "%" G_GINT64_FORMAT " %s %a %s\n", term->hour.hour, term->hour.last_batch,
                               term->scale, term->filter);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
}

static int64_t hour_of_day(const Term *term)
{
    return term->hour.hour % HOURS_PER_DAY;
}

static bool add_term(const Summer *summer, Sum *sum, const Term *term, GError **error)
{
    g_autoptr(Sum) hour = sum_hour(summer, term, error);
    if (hour)
        sum_add(sum, hour, term->scale);
    return hour != NULL;
}

typedef bool Filler(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error);

/* Adds what fill makes of the terms, which is stored under key and reused while the terms stay the same. */
static bool add_stored(const Summer *summer, Sum *sum, const char *key, Filler *fill, const Term *terms, size_t count,
                       GError **error)
{
    if (count <= 1)
        return count == 0 || add_term(summer, sum, terms, error);
    g_autofree char *stamp = stamp_of(terms, count);
    g_autofree char *stored_stamp = NULL;
    g_autoptr(Sum) part = load(summer, key, &stored_stamp);
    if (!part || strcmp(stamp, stored_stamp) != 0) {
        sum_free(part);
        part = sum_new();
        if (!fill(summer, part, terms, count, error))
            return false;
        save(summer, key, part, stamp);
    }
    sum_add(sum, part, 1);
    return true;
}

typedef struct {
    const Summer *summer;
    const Term *terms;
    Sum *sums[SUM_MAX_THREADS];
    GError *errors[SUM_MAX_THREADS];
} HourReading;

static void read_hour(void *data, size_t number, unsigned worker)
{
    HourReading *reading = data;
    if (!reading->sums[worker])
        reading->sums[worker] = sum_new();
    if (!reading->errors[worker])
        add_term(reading->summer, reading->sums[worker], &reading->terms[number], &reading->errors[worker]);
}

/* Each term is rounded by itself, so it makes no difference which thread adds it. */
static bool fill_from_hours(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error)
{
    HourReading reading = {.summer = summer, .terms = terms};
    parallel_run(count, MIN(g_get_num_processors(), SUM_MAX_THREADS), read_hour, &reading);
    bool ok = true;
    for (int worker = 0; worker < SUM_MAX_THREADS; worker++) {
        if (reading.sums[worker])
            sum_add(sum, reading.sums[worker], 1);
        sum_free(reading.sums[worker]);
        if (reading.errors[worker]) {
            g_propagate_error(ok ? error : NULL, reading.errors[worker]);
            ok = false;
        }
    }
    return ok;
}

/* How many terms, from the first, lie in the same stretch of that many hours of the day. */
static size_t run_length(const Term *terms, size_t count, int64_t hours)
{
    size_t length = 1;
    while (length < count && hour_of_day(&terms[length]) / hours == hour_of_day(terms) / hours)
        length++;
    return length;
}

/* Each hour of the day is its newest hour, which may still grow, and a stored sum of the earlier days'. */
static bool fill_from_hours_of_day(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error)
{
    for (size_t length; count; terms += length, count -= length) {
        length = run_length(terms, count, 1);
        g_autofree char *key = key_of(summer, summer->scope, "hour of day", hour_of_day(terms));
        if (!add_stored(summer, sum, key, fill_from_hours, terms, length - 1, error) ||
            !add_term(summer, sum, &terms[length - 1], error))
            return false;
    }
    return true;
}

static bool fill_from_groups(const Summer *summer, Sum *sum, const Term *terms, size_t count, GError **error)
{
    for (size_t length; count; terms += length, count -= length) {
        length = run_length(terms, count, HOURS_PER_GROUP);
        g_autofree char *key = key_of(summer, summer->scope, "group", hour_of_day(terms) / HOURS_PER_GROUP);
        if (!add_stored(summer, sum, key, fill_from_hours_of_day, terms, length, error))
            return false;
    }
    return true;
}

static double decay_of(int64_t hour, int64_t last_hour)
{
    int64_t whole_days = (last_hour - hour) / HOURS_PER_DAY;
    return exp2(-(double)whole_days / HALF_LIFE_DAYS);
}

static double scale_of(const SumRequest *request, int64_t hour)
{
    double all_days = 0;
    int64_t earliest = request->first_hour + (hour - request->first_hour) % HOURS_PER_DAY;
    for (int64_t same = earliest; same <= request->last_hour; same += HOURS_PER_DAY)
        all_days += decay_of(same, request->last_hour);
    return decay_of(hour, request->last_hour) / all_days;
}

double sum_cache_mean_samples(const SumRequest *request)
{
    double samples = 0;
    for (guint i = 0; i < request->hours->len; i++) {
        const BuildHour *hour = &g_array_index(request->hours, BuildHour, i);
        g_autoptr(json_t) filter = filter_for_hour(request->filter, hour->hour);
        if (filter)
            samples += (double)hour->samples * scale_of(request, hour->hour);
    }
    return samples;
}

static int compare_terms(const void *left, const void *right)
{
    const Term *a = left, *b = right;
    return (int)(hour_of_day(a) != hour_of_day(b) ? hour_of_day(a) - hour_of_day(b) : a->hour.hour - b->hour.hour);
}

Sum *sum_cache_average_day(Service *service, const SumRequest *request, GError **error)
{
    g_autoptr(GArray) terms = g_array_new(FALSE, FALSE, sizeof(Term));
    g_array_set_clear_func(terms, term_clear);
    for (guint i = 0; i < request->hours->len; i++) {
        const BuildHour *hour = &g_array_index(request->hours, BuildHour, i);
        g_autoptr(json_t) filter = filter_for_hour(request->filter, hour->hour);
        if (filter)
            g_array_append_vals(terms, &(Term){*hour, selector_text(filter), scale_of(request, hour->hour)}, 1);
    }
    g_autoptr(Sum) sum = sum_new();
    if (terms->len == 0)
        return g_steal_pointer(&sum);

    g_autofree char *filter_text = selector_text(request->filter);
    g_autofree char *scope = g_strconcat(request->user, " ", filter_text, NULL);
    const Summer summer = {service, request->build_id, scope};
    g_autofree char *key = key_of(&summer, scope, "past", 0);
    Term *past = (Term *)terms->data;
    size_t past_count = terms->len - 1;
    qsort(past, past_count, sizeof *past, compare_terms);
    if (!add_stored(&summer, sum, key, fill_from_groups, past, past_count, error) ||
        !add_term(&summer, sum, &past[past_count], error))
        return NULL;
    return g_steal_pointer(&sum);
}
