/* POST /v1/meters, by which a sampler learns whose work to measure, and reports it. Both bodies are JSON objects.
 *
 * The request:
 *   host, cpu_model
 *   builds      [BUILD-ID]: the programs that are running
 *   readings    [{meter, build_id, since, until, cpu_seconds, work, probing_seconds,
 *                 cycles, instructions, icache_misses, branch_misses}], or [{meter, build_id, problem}]
 *               meter is an id from a reply, and since and until are Unix times. work is absent if it is pushed.
 *               probing_seconds, the cost of counting calls, has been taken out of cpu_seconds.
 *
 * The reply:
 *   meters      [{id, build_id, kind}]: all that this host should measure. Each kind has more members:
 *               "function"  address, the ELF address at which to count; max_cost, a share of the program's CPU time
 *               "metric"    metric, a selector; ports; path
 *               "pushed"    none, since only CPU time is wanted */
#pragma once

#include "base/error.h"

#define METERS_PATH "/v1/meters"

#define METER_FUNCTION "function"
#define METER_METRIC "metric"
#define METER_PUSHED "pushed"

#define METER_DEFAULT_PATH "/metrics"
#define METER_MOST_COST 0.05

enum { METERS_MAX_ITEMS = 1000, METER_MAX_PORTS = 64 };

/* Chooses series of a Prometheus counter, as in http_requests_total{code="200",path!="/healthz"}. */
typedef struct MetricSelector MetricSelector;

MetricSelector *metric_selector_parse(const char *text, GError **error);
void metric_selector_free(MetricSelector *selector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MetricSelector, metric_selector_free)

/* Adds up the chosen series of a page in Prometheus's text format. Fails if the page lacks the metric altogether. */
bool metric_selector_sum(const MetricSelector *selector, const char *page, double *sum, GError **error);
