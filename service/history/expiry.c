#include "service/history/expiry.h"

#include <sys/statvfs.h>

#include "base/log.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/garbage.h"
#include "storage/roll_ups.h"

#define DEFAULT_BUCKET_BYTES (INT64_C(1) << 40)

int64_t expiry_budget_bytes(const Service *service)
{
    const ServiceConfig *config = &service->config;
    struct statvfs disk;
    if (config->keeping.budget_bytes)
        return config->keeping.budget_bytes;
    /* Not by the free space: another program that fills the disk must not cost us our history. */
    if (config->blobs || statvfs(config->data_directory, &disk) != 0)
        return DEFAULT_BUCKET_BYTES;
    return (int64_t)(disk.f_blocks * disk.f_frsize / 2);
}

static bool remove_dropped_blobs(Service *service, GError **error)
{
    while (!service->stopping) {
        g_auto(GStrv) blobs = retention_dropped_blobs(service->db, error);
        if (!blobs || !blobs[0])
            return blobs != NULL;
        if (!garbage_is_free(service->db)) /* a backup is running */
            break;
        for (char **blob = blobs; *blob; blob++)
            if (!blobs_remove_checked(service->blobs, *blob, error))
                return false;
        if (!retention_forget_blobs(service->db, blobs, error))
            return false;
    }
    return true;
}

static void report_shortfall(const Keeping *keeping, const Inventory *inventory, const Horizons *before,
                             const Horizons *after)
{
    for (Tier tier = 0; tier < TIER_HOST_DAYS; tier++) {
        int64_t kept_s = inventory->newest - after->kept_since[tier];
        if (after->kept_since[tier] > before->kept_since[tier] && kept_s < keeping->seconds[tier])
            log_message("%s are kept for %" G_GINT64_FORMAT " hours, and not for %" G_GINT64_FORMAT
                        "; see --disk-budget",
                        tier_name(tier), MAX(kept_s, 0) / SECONDS_PER_HOUR, keeping->seconds[tier] / SECONDS_PER_HOUR);
    }
}

static bool move_horizons(Service *service, GError **error)
{
    g_auto(Inventory) inventory = {0};
    Horizons before;
    if (!retention_inventory(service->db, &inventory, error) || !horizons_read(service->db, &before, error))
        return false;
    Keeping keeping = service->config.keeping;
    keeping.budget_bytes = expiry_budget_bytes(service);
    Horizons after = before;
    keeping_plan(&keeping, &inventory, &after);
    report_shortfall(&keeping, &inventory, &before, &after);
    return retention_advance(service->db, &after, error);
}

/* Horizons move last, so readers that began before they did have until the next run. */
bool expiry_run(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    for (bool more = true; more && !service->stopping;)
        if (!retention_delete(service->db, &more, error) || !remove_dropped_blobs(service, error))
            return false;
    if (!move_horizons(service, error) || !roll_ups_enqueue_due(service->db, error))
        return false;
    workers_wake(service);
    return true;
}
