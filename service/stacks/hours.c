#include "service/stacks/hours.h"

#include "base/log.h"
#include "service/filter.h"
#include "service/state.h"

enum { FEWEST_BATCHES_WORTH_STORING = 4 };

typedef struct {
    Service *service;
    StackSum *sum;
    Side side;
    StackChoice choice;
} Summer;

bool stack_paths_check(uint64_t paths, GError **error)
{
    return paths <= STACKS_MAX_PATHS ||
           error_fail(error, ANNEAL_ERROR_TOO_LARGE, "select one service or a shorter period",
                      "the selection has more than %d distinct call paths", STACKS_MAX_PATHS);
}

static bool add_batch(const Summer *summer, StackSum *sum, const char *blob, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = blobs_get(summer->service->blobs, blob, &cause);
    if (!bytes && !g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autoptr(Batch) batch = bytes ? batch_decode(bytes, &cause) : NULL;
    if (batch)
        stack_sum_add_batch(sum, batch, &summer->choice);
    else
        log_message("leaving out the stored batch %s: %s", blob, cause->message);
    return stack_paths_check(sum->tree.nodes->len, error);
}

/* NULL for a part of an hour, which nobody is likely to ask for again. */
static char *key_of(const Summer *summer, const json_t *selection, int64_t hour)
{
    if (json_object_get(selection, "since") || json_object_get(selection, "until"))
        return NULL;
    g_autoptr(json_t) identity =
        json_pack("[s, s?, O, I]", summer->choice.event, summer->choice.group_key, selection, (json_int_t)hour);
    g_autofree char *text = selector_text(identity);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strconcat(STACK_HOURS_FOLDER "/", hash, NULL);
}

/* Leaves *stored and *mark as they are unless there is a usable sum. */
static bool load(const Summer *summer, const char *key, const StackHour *hour, StoredStacks **stored, StackMark *mark,
                 GError **error)
{
    StackMark found_mark;
    g_autoptr(GBytes) bytes = key ? blobs_get(summer->service->blobs, key, NULL) : NULL;
    g_autoptr(StoredStacks) found = bytes ? stored_stacks_open(bytes, &found_mark) : NULL;
    bool existed = false;
    if (found &&
        !stack_mark_existed(summer->service->db, summer->choice.event, hour->hour, &found_mark, &existed, error))
        return false;
    if (existed) {
        *stored = g_steal_pointer(&found);
        *mark = found_mark;
    }
    return true;
}

static bool add_hour(const Summer *summer, const StackHour *hour, const json_t *selection, GError **error)
{
    g_autofree char *key = key_of(summer, selection, hour->hour);
    g_autoptr(StoredStacks) stored = NULL;
    StackMark mark = {0};
    if (!load(summer, key, hour, &stored, &mark, error))
        return false;
    if (stored && mark.slice >= hour->last_slice) {
        stack_sum_add_stored(summer->sum, summer->side, stored);
        return true;
    }
    g_auto(GStrv) blobs = stack_slices_find(summer->service->db, summer->choice.event, hour, selection, &mark, error);
    g_autoptr(StackSum) sum = stack_sum_new();
    if (!blobs)
        return false;
    if (stored)
        stack_sum_add_stored(sum, SIDE_SELECTED, stored);
    for (char **blob = blobs; *blob; blob++)
        if (!add_batch(summer, sum, *blob, error))
            return false;
    if (key && (stored || g_strv_length(blobs) >= FEWEST_BATCHES_WORTH_STORING)) {
        /* A failure here only costs time later. */
        g_autoptr(GBytes) bytes = stack_sum_encode(sum, &mark);
        blobs_put(summer->service->blobs, key, bytes, BLOB_DERIVED, NULL);
    }
    stack_sum_add(summer->sum, summer->side, sum);
    return true;
}

bool stack_hours_add(Service *service, StackSum *sum, Side side, const char *event, const char *group_key,
                     const json_t *selection, GError **error)
{
    BuildId build;
    const char *build_text = json_text(selection, "build_id");
    if (build_text && !build_id_parse(&build, build_text, error))
        return false;
    const Summer summer = {service, sum, side, {event, group_key, build_text ? &build : NULL}};
    g_autoptr(GArray) hours = stack_hours_find(service->db, event, selection, error);
    for (guint i = 0; hours && i < hours->len; i++) {
        const StackHour *hour = &g_array_index(hours, StackHour, i);
        g_autoptr(json_t) narrowed = filter_for_hour(selection, hour->hour);
        if (narrowed && !(add_hour(&summer, hour, narrowed, error) && stack_paths_check(sum->tree.nodes->len, error)))
            return false;
    }
    return hours != NULL;
}
