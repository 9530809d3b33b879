/* Holds the sampler to its share of the host's CPUs, by a factor that divides every rate. */
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

enum { BUDGET_MAX_THROTTLE = 256 };

typedef struct {
    double allowed, used; /* percent of all the CPUs; used is over the last period */
    unsigned throttle;
    gint64 period_start; /* monotonic */
    uint64_t start_cost_ns;
    unsigned calm_periods;
} Budget;

/* Starts a period, so that what came before it does not count. cost_ns is any running total of CPU time. */
void budget_restart(Budget *budget, gint64 now, uint64_t cost_ns);
/* To be called often. Returns whether the throttle has changed. */
bool budget_update(Budget *budget, gint64 now, uint64_t cost_ns, long cpus);

uint64_t cpu_time_ns(clockid_t clock);
