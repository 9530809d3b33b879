#include "service/history/piece_store.h"

#include "base/log.h"
#include "service/state.h"

/* While a roll-up is made, its stacks may grow to this before they are pruned. */
enum { MAX_WORKING_NODES = 5 * CONTENTS_MAX_STORED_NODES };

char *piece_store_put(Service *service, Tier tier, int64_t at, GBytes *bytes, GError **error)
{
    g_autofree char *folder =
        tier == TIER_BATCHES
            ? g_strdup_printf(PIECES_BATCH_FOLDER "/%" G_GINT64_FORMAT, at / SECONDS_PER_HOUR)
            : g_strdup_printf(PIECES_ROLL_UP_FOLDER "/%s/%" G_GINT64_FORMAT, tier_name(tier), at / SECONDS_PER_DAY);
    g_autofree char *key = blobs_new_key(folder);
    return blobs_put(service->blobs, key, bytes, BLOB_DURABLE, error) ? g_steal_pointer(&key) : NULL;
}

GBytes *piece_store_sum(Service *service, const GArray *pieces, GError **error)
{
    g_autoptr(Contents) contents = contents_new();
    for (guint i = 0; i < pieces->len; i++) {
        if (!piece_store_add(service, contents, &g_array_index(pieces, Piece, i), &(Wanted){0}, error))
            return NULL;
        contents_prune(contents, MAX_WORKING_NODES);
    }
    contents_prune(contents, CONTENTS_MAX_STORED_NODES);
    return contents_encode(contents, "");
}

/* Leaves *bytes NULL if some of the roll-up's children are no longer kept. */
static bool rebuild(Service *service, const Piece *piece, GBytes **bytes, GError **error)
{
    g_autoptr(GArray) children = pieces_children(service->db, piece, error);
    if (!children)
        return false;
    int64_t digest = 0;
    for (guint i = 0; i < children->len; i++)
        digest ^= g_array_index(children, Piece, i).digest;
    if (digest != piece->digest)
        return true;
    log_message("making the damaged roll-up %s again", piece->blob);
    *bytes = piece_store_sum(service, children, error);
    g_autofree char *key = *bytes ? piece_store_put(service, piece->tier, piece->at, *bytes, error) : NULL;
    return key && pieces_replace_blob(service->db, piece, key, (int64_t)g_bytes_get_size(*bytes), error);
}

static void count_as_unreadable(Contents *contents, const Piece *piece)
{
    log_message("leaving out %s, which is damaged or gone", piece->blob);
    g_autoptr(json_t) builds = piece->builds ? json_loads(piece->builds, 0, NULL) : NULL;
    for (void *at = json_object_iter(builds); at; at = json_object_iter_next(builds, at))
        contents_sum(contents, json_object_iter_key(at))->unreadable +=
            (uint64_t)json_integer_value(json_object_iter_value(at));
}

static bool add_bytes(Contents *contents, const Piece *piece, GBytes *bytes, const Wanted *wanted)
{
    return bytes && (piece->tier == TIER_BATCHES ? contents_add_batch(contents, bytes, wanted)
                                                 : contents_add_stored(contents, bytes, wanted, NULL));
}

static bool add_damaged(Service *service, Contents *contents, const Piece *piece, const Wanted *wanted, GError **error)
{
    bool is_current;
    if (!pieces_is_current(service->db, piece, &is_current, error))
        return false;
    if (!is_current)
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "try again", "the samples expired while they were being read");
    g_autoptr(GBytes) rebuilt = NULL;
    if (piece->tier != TIER_BATCHES && !rebuild(service, piece, &rebuilt, error))
        return false;
    if (!add_bytes(contents, piece, rebuilt, wanted))
        count_as_unreadable(contents, piece);
    return true;
}

bool piece_store_add(Service *service, Contents *contents, const Piece *piece, const Wanted *wanted, GError **error)
{
    if (service->stopping)
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "try again", "the server is stopping");
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = blobs_get(service->blobs, piece->blob, &cause);
    if (!bytes && !g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return add_bytes(contents, piece, bytes, wanted) || add_damaged(service, contents, piece, wanted, error);
}
