#include "service/gauges.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/metrics.h"
#include "service/history/expiry.h"
#include "service/replica.h"
#include "service/state.h"

METRIC(build_info, METRIC_GAUGE, "Always 1", "version")
METRIC(ready, METRIC_GAUGE, "Whether /readyz answers 200")
METRIC(queue_jobs, METRIC_GAUGE, "Background jobs, of all replicas", "kind", "state")
METRIC(queue_wait_seconds, METRIC_GAUGE, "How long the oldest job has been due", "kind")
METRIC(history_bytes, METRIC_GAUGE, "What counts against the disk budget")
METRIC(history_budget_bytes, METRIC_GAUGE, "The disk budget")
METRIC(history_horizon_seconds, METRIC_GAUGE, "The Unix time since which a tier is kept", "tier")
METRIC(cpu_seconds_total, METRIC_COUNTER, "CPU time of this process")
METRIC(resident_memory_bytes, METRIC_GAUGE, "Resident memory of this process")

static void update_process(void)
{
    metric_set(&build_info, 1, ANNEAL_VERSION);
    metric_set(&cpu_seconds_total, (double)clock() / CLOCKS_PER_SEC);
    g_autofree char *sizes = NULL; /* in pages: the whole, the resident part, and others */
    if (g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL))
        metric_set(&resident_memory_bytes, g_ascii_strtod(sizes + strcspn(sizes, " "), NULL) * getpagesize());
}

static void update_queue(Service *service)
{
    static const char *const states[] = {"due", "running", "failing", "later"};
    g_autoptr(json_t) queue = replica_report_queue(service, NULL);
    if (!queue)
        return;
    metric_zero(&queue_jobs);
    metric_zero(&queue_wait_seconds);
    JSON_FOR_EACH (row, json_object_get(queue, "kinds")) {
        for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
            metric_set(&queue_jobs, json_double(row, states[i]), json_text(row, "kind"), states[i]);
        metric_set(&queue_wait_seconds, json_double(row, "waited_s"), json_text(row, "kind"));
    }
}

static void update_history(Service *service)
{
    int64_t bytes;
    Horizons horizons;
    if (!retention_space_used(service->db, &bytes, NULL) || !horizons_read(service->db, &horizons, NULL))
        return;
    metric_set(&history_bytes, (double)bytes);
    metric_set(&history_budget_bytes, (double)expiry_budget_bytes(service));
    for (Tier tier = 0; tier < TIERS; tier++)
        metric_set(&history_horizon_seconds, (double)horizons.kept_since[tier], tier_name(tier));
}

void gauges_update(Service *service)
{
    update_process();
    metric_set(&ready, replica_is_ready(service));
    update_queue(service);
    update_history(service);
}
