#include "service/history/history.h"

#include "service/filter.h"
#include "service/history/cache.h"
#include "service/history/piece_store.h"
#include "service/side_by_side.h"
#include "service/state.h"

enum {
    ATTEMPTS = 4,
    FEWEST_PIECES_WORTH_CACHING = 16,
    MOST_WAITING_BATCHES_READ = 16, /* by a reader that may lag */
    FEWEST_BYTES_FOR_A_THREAD = 2 << 20,
    MAX_NODES = 1000000, /* beyond these, a selection's rarest paths are pruned, which keeps its memory flat */
};

typedef struct {
    Service *service;
    PieceQuery query;
    const BuildId *through; /* the build that stacks must pass through, or NULL */
    bool may_lag;
} Reader;

bool history_check_paths(uint64_t paths, GError **error)
{
    return paths <= HISTORY_MAX_PATHS ||
           error_fail(error, ANNEAL_ERROR_TOO_LARGE, "select one service or a shorter period",
                      "the selection has more than %d distinct call paths", HISTORY_MAX_PATHS);
}

static bool add_piece(const Reader *reader, Contents *contents, const Piece *piece, GError **error)
{
    if (!piece->has_part)
        return true;
    const char *key = reader->query.group_key;
    g_autofree char *absent = key ? g_strdup_printf("[no %s]", key) : NULL;
    const char *group = key && piece->group && *piece->group ? piece->group : absent;
    const Wanted wanted = {reader->query.build_id, reader->query.event, {group, reader->through}};
    bool ok = piece_store_add(reader->service, contents, piece, &wanted, error);
    contents_prune(contents, MAX_NODES);
    return ok;
}

typedef struct {
    const Reader *reader;
    const Piece *pieces;
    Contents *sums[SIDE_BY_SIDE_THREADS];
} Spread;

static bool add_spread_piece(void *data, size_t number, unsigned worker, GError **error)
{
    Spread *spread = data;
    if (!spread->sums[worker])
        spread->sums[worker] = contents_new();
    return add_piece(spread->reader, spread->sums[worker], &spread->pieces[number], error);
}

static bool add_pieces(const Reader *reader, Contents *contents, const Piece *pieces, size_t count, GError **error)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += (size_t)pieces[i].bytes;
    /* Counts are already read side by side, a period on each thread. */
    size_t threads = reader->query.event ? bytes / FEWEST_BYTES_FOR_A_THREAD : 1;
    Spread spread = {.reader = reader, .pieces = pieces, .sums = {contents}};
    bool ok = side_by_side(count, threads, add_spread_piece, &spread, error);
    for (unsigned worker = 1; worker < SIDE_BY_SIDE_THREADS; worker++)
        if (spread.sums[worker])
            contents_absorb(contents, spread.sums[worker]);
    contents_prune(contents, MAX_NODES);
    return ok;
}

/* How many of the pieces, from the first, a cached sum holds; 0 if it is of no use. Its stamp is the digest of its
 * batches, which stays the same when they are rolled up. */
static size_t count_cached(const char *stamp, const Piece *pieces, size_t count)
{
    int64_t wanted = g_ascii_strtoll(stamp, NULL, 10), digest = 0;
    for (size_t i = 0; i < count; i++) {
        digest ^= pieces[i].digest;
        if (digest == wanted)
            return i + 1;
    }
    return 0;
}

/* Pieces of single hosts are many, so each hour's sum is kept, and later extended by the batches that have come. */
static bool add_hour(const Reader *reader, Contents *contents, const Piece *pieces, size_t count, GError **error)
{
    if (count < FEWEST_PIECES_WORTH_CACHING)
        return add_pieces(reader, contents, pieces, count, error);
    const PieceQuery *query = &reader->query;
    g_autoptr(json_t) identity = json_pack("[s?, s?, s?, o]", query->build_id, query->event, query->group_key,
                                           filter_without_period(query->filter));
    g_autofree char *text = selector_text(identity), *stamp = NULL;
    g_autofree char *key = cache_key("%s %" G_GINT64_FORMAT, text, pieces->at / SECONDS_PER_HOUR);
    g_autoptr(Contents) cached = cache_load(reader->service, key, &stamp);
    size_t known = cached ? count_cached(stamp, pieces, count) : 0;
    g_autoptr(Contents) hour = known ? g_steal_pointer(&cached) : contents_new();
    if (known < count) {
        if (!add_pieces(reader, hour, pieces + known, count - known, error))
            return false;
        int64_t digest = 0;
        for (size_t i = 0; i < count; i++)
            digest ^= pieces[i].digest;
        g_autofree char *new_stamp = g_strdup_printf("%" G_GINT64_FORMAT, digest);
        cache_save(reader->service, key, hour, new_stamp);
    }
    contents_absorb(contents, g_steal_pointer(&hour));
    contents_prune(contents, MAX_NODES);
    return true;
}

static bool add_by_hour(const Reader *reader, Contents *contents, const GArray *pieces, GError **error)
{
    const Piece *all = (const Piece *)pieces->data;
    for (guint first = 0, end = 0; first < pieces->len; first = end) {
        while (end < pieces->len && all[end].at / SECONDS_PER_HOUR == all[first].at / SECONDS_PER_HOUR)
            end++;
        if (!add_hour(reader, contents, all + first, end - first, error))
            return false;
    }
    return true;
}

static bool is_waiting_batch(const Piece *piece)
{
    return piece->tier == TIER_BATCHES && piece->is_waiting;
}

/* Returns whether it has left any out. */
static bool leave_out_waiting(GArray *pieces)
{
    guint waiting = 0;
    for (guint i = 0; i < pieces->len; i++)
        waiting += is_waiting_batch(&g_array_index(pieces, Piece, i));
    for (guint i = 0; waiting > MOST_WAITING_BATCHES_READ && i < pieces->len; i++)
        g_array_index(pieces, Piece, i).has_part = !is_waiting_batch(&g_array_index(pieces, Piece, i));
    return waiting > MOST_WAITING_BATCHES_READ;
}

/* Whole services, less the hosts that are excepted. */
static bool add_with_exceptions(const Reader *reader, Contents *contents, GArray *pieces, GError **error)
{
    const char *build_id = reader->query.build_id;
    Sum *sum = contents_sum(contents, build_id);
    sum->is_lagging = reader->may_lag && leave_out_waiting(pieces);
    g_autoptr(Contents) unwanted = contents_new();
    for (guint i = 0; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (!add_piece(reader, piece->is_subtracted ? unwanted : contents, piece, error))
            return false;
    }
    const Sum *part = g_hash_table_lookup(unwanted->builds, build_id);
    if (part && (part->unreadable || sum->unreadable)) {
        /* With damage on either side, the difference could hold what was excepted. */
        uint64_t samples = sum->samples + sum->unreadable;
        g_hash_table_remove(contents->builds, build_id);
        contents_sum(contents, build_id)->unreadable = samples - MIN(part->samples + part->unreadable, samples);
    } else if (part) {
        sum_subtract(sum, part);
    }
    return true;
}

static Contents *read_once(const Reader *reader, GError **error)
{
    g_autoptr(GArray) pieces = pieces_find(reader->service->db, &reader->query, error);
    if (!pieces)
        return NULL;
    g_autoptr(Contents) contents = contents_new();
    bool ok = pieces_are_by_host(&reader->query) ? add_by_hour(reader, contents, pieces, error)
              : reader->query.build_id           ? add_with_exceptions(reader, contents, pieces, error)
                                       : add_pieces(reader, contents, (const Piece *)pieces->data, pieces->len, error);
    return ok ? g_steal_pointer(&contents) : NULL;
}

static Contents *read_pieces(const Reader *reader, GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        Contents *contents = read_once(reader, &cause);
        if (contents)
            return contents;
        if (attempt == ATTEMPTS || !g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_CONFLICT)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
}

static void widen_period(const Horizons *horizons, json_t *period, bool by_host)
{
    int64_t since = json_int(period, "since"), until = json_int(period, "until");
    int64_t before = horizons_resolution(horizons, by_host, since),
            after = horizons_resolution(horizons, by_host, until);
    if (since)
        json_object_set_new(period, "since", json_integer(since / before * before));
    if (until)
        json_object_set_new(period, "until", json_integer((until + after - 1) / after * after));
}

json_t *history_widen(const Horizons *horizons, const json_t *filter, bool by_host)
{
    json_t *widened = json_deep_copy(filter);
    widen_period(horizons, widened, by_host);
    JSON_FOR_EACH (exception, json_object_get(widened, "except"))
        widen_period(horizons, exception, by_host);
    return widened;
}

Sum *history_read_counts(Service *service, const char *build_id, const json_t *filter, bool may_lag, GError **error)
{
    const Reader reader = {service, {.build_id = build_id, .filter = filter}, .may_lag = may_lag};
    g_autoptr(Contents) contents = read_pieces(&reader, error);
    return contents ? contents_take_sum(contents, build_id) : NULL;
}

bool history_add_stacks(Service *service, StackSum *sum, Side side, const char *event, const char *group_key,
                        const json_t *selection, GError **error)
{
    BuildId build;
    Horizons horizons;
    const char *build_text = json_text(selection, "build_id");
    if ((build_text && !build_id_parse(&build, build_text, error)) || !horizons_read(service->db, &horizons, error))
        return false;
    Reader reader = {service, {NULL, event, selection, group_key}, .through = build_text ? &build : NULL};
    g_autoptr(json_t) widened = history_widen(&horizons, selection, pieces_are_by_host(&reader.query));
    reader.query.filter = widened;
    g_autoptr(Contents) contents = read_pieces(&reader, error);
    if (!contents)
        return false;
    stack_sum_absorb(sum, side, contents_take_stacks(contents, event));
    return true;
}
