#include "service/history/roll_up.h"

#include "service/history/piece_store.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/jobs.h"
#include "storage/roll_ups.h"

enum {
    ROLL_UP_DELAY_S = 20,
    REFRESH_DELAY_S = 5, /* lets several roll-ups share a refresh */
    TURN_US = 2 * G_USEC_PER_SEC,
};

unsigned roll_up_delay_s(const Service *service)
{
    return (unsigned)MIN(ROLL_UP_DELAY_S, service->config.publish_interval_s);
}

/* A step that another worker has overtaken leaves no trace. If it is unknown whether it was entered, its blob is left
 * to the collector. */
static bool take_step(Service *service, const RollUp *step, GError **error)
{
    g_autoptr(GBytes) bytes = piece_store_sum(service, step->pieces, error);
    g_autofree char *key =
        bytes ? piece_store_put(service, step->tier, g_array_index(step->pieces, Piece, 0).at, bytes, error) : NULL;
    bool is_entered;
    if (!key || !roll_ups_enter(service->db, step, key, (int64_t)g_bytes_get_size(bytes),
                                MIN(REFRESH_DELAY_S, roll_up_delay_s(service)), &is_entered, error))
        return false;
    if (!is_entered)
        blobs_remove(service->blobs, key);
    return true;
}

typedef struct {
    const char *queue, *kind;
    Tier first, last;
} Chain;

/* What arrives meanwhile waits for the next turn, or steps would shrink to one batch each. */
static bool roll_up(Service *service, const Chain *chain, const char *subject, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + TURN_US, newest;
    if (!roll_ups_newest_piece(service->db, &newest, error))
        return false;
    bool has_more = false;
    for (Tier tier = chain->first; tier <= chain->last; tier++) {
        for (;;) {
            g_auto(RollUp) step = {0};
            if (!roll_ups_next(service->db, subject, tier, tier == TIER_MINUTES ? newest : INT64_MAX, &step, error))
                return false;
            if (!step.pieces->len)
                break;
            if (!take_step(service, &step, error))
                return false;
            if (g_get_monotonic_time() > deadline) {
                has_more = true;
                break;
            }
        }
    }
    workers_wake(service);
    return !has_more || jobs_enqueue(service->db, chain->queue, chain->kind, subject, 0, error);
}

bool roll_up_service(Service *service, const char *stream, GError **error)
{
    return roll_up(service, &(Chain){JOBS_MAIN_QUEUE, JOB_ROLL_UP_SERVICE, TIER_MINUTES, TIER_DAYS}, stream, error);
}

bool roll_up_hosts(Service *service, const char *shard, GError **error)
{
    return roll_up(service, &(Chain){JOBS_HOSTS_QUEUE, JOB_ROLL_UP_HOSTS, TIER_HOST_HOURS, TIER_HOST_DAYS}, shard,
                   error);
}
