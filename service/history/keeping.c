#include "service/history/keeping.h"

/* The rest is room for what arrives while the pieces behind a horizon are rolled up. */
#define PLANNED_SHARE 0.8

static const Tier finest_first[] = {TIER_BATCHES, TIER_MINUTES, TIER_HOST_HOURS, TIER_HOURS, TIER_DAYS};

/* A horizon cuts none of the periods that its tier is rolled up into. */
static int64_t step_of(Tier tier)
{
    return tier == TIER_BATCHES || tier == TIER_MINUTES ? SECONDS_PER_HOUR : SECONDS_PER_DAY;
}

static void advance(Horizons *horizons, Tier tier, int64_t time)
{
    int64_t *since = horizons->kept_since;
    since[tier] = MAX(since[tier], time / step_of(tier) * step_of(tier));
    /* No tier outlives a coarser one of its chain. */
    since[TIER_HOST_DAYS] = since[TIER_DAYS];
    since[TIER_HOST_HOURS] = MAX(since[TIER_HOST_HOURS], since[TIER_DAYS]);
    since[TIER_HOURS] = MAX(since[TIER_HOURS], since[TIER_DAYS]);
    since[TIER_MINUTES] = MAX(since[TIER_MINUTES], since[TIER_HOURS]);
    since[TIER_BATCHES] = MAX(since[TIER_BATCHES], MAX(since[TIER_MINUTES], since[TIER_HOST_HOURS]));
}

static int64_t bytes_kept(const Inventory *inventory, const Horizons *horizons)
{
    int64_t bytes = 0;
    for (guint i = 0; i < inventory->spaces->len; i++) {
        const Space *space = &g_array_index(inventory->spaces, Space, i);
        bytes += space->at >= horizons->kept_since[space->tier] ? space->bytes : 0;
    }
    return bytes;
}

/* Gives up a tier's periods, from the oldest, until the rest fits. */
static void shrink(const Inventory *inventory, Tier tier, int64_t limit, Horizons *horizons)
{
    /* Only the detail of single hosts is large enough to be worth giving up before its period has ended. */
    bool may_pass_newest = tier == TIER_BATCHES || tier == TIER_HOST_HOURS;
    for (guint i = 0; i < inventory->spaces->len; i++) {
        const Space *space = &g_array_index(inventory->spaces, Space, i);
        if (space->tier != tier || space->at < horizons->kept_since[tier])
            continue;
        if (bytes_kept(inventory, horizons) <= limit)
            return;
        int64_t end = space->at + step_of(tier);
        advance(horizons, tier, may_pass_newest ? end : MIN(end, inventory->newest));
    }
}

void keeping_plan(const Keeping *keeping, const Inventory *inventory, Horizons *horizons)
{
    for (size_t i = 0; i < G_N_ELEMENTS(finest_first); i++)
        advance(horizons, finest_first[i], MIN(inventory->newest, inventory->now) - keeping->seconds[finest_first[i]]);
    for (size_t i = 0; i < G_N_ELEMENTS(finest_first); i++)
        shrink(inventory, finest_first[i], (int64_t)(PLANNED_SHARE * (double)keeping->budget_bytes), horizons);
}
