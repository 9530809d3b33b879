#include "service/gauges.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/metrics.h"
#include "service/replica.h"

METRIC(build_info, METRIC_GAUGE, "Always 1", "version")
METRIC(ready, METRIC_GAUGE, "Whether /readyz answers 200")
METRIC(queue_jobs, METRIC_GAUGE, "Background jobs, of all replicas", "kind", "state")
METRIC(queue_wait_seconds, METRIC_GAUGE, "How long the oldest job has been due", "kind")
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

void gauges_update(Service *service)
{
    update_process();
    metric_set(&ready, replica_is_ready(service, NULL));
    update_queue(service);
}
