#include "sampler/budget.h"

/* Long enough that the work at a window's end is no reason to slow down. */
static const gint64 PERIOD = 10 * G_TIME_SPAN_SECOND, SHORTEST_PERIOD = G_TIME_SPAN_SECOND;
enum { CALM_PERIODS_TO_RECOVER = 2 };

void budget_restart(Budget *budget, gint64 now, uint64_t cost_ns)
{
    budget->period_start = now;
    budget->start_cost_ns = cost_ns;
}

bool budget_update(Budget *budget, gint64 now, uint64_t cost_ns, long cpus)
{
    gint64 elapsed = now - budget->period_start;
    double percent_us = (double)(cost_ns - budget->start_cost_ns) / 1000 / (double)cpus * 100;
    /* A period ends as soon as all of its allowance is spent. */
    if (elapsed < SHORTEST_PERIOD || (elapsed < PERIOD && percent_us < budget->allowed * (double)PERIOD))
        return false;
    budget->used = percent_us / (double)elapsed;
    budget_restart(budget, now, cost_ns);

    unsigned before = budget->throttle;
    for (double expected = budget->used; expected > budget->allowed && budget->throttle < BUDGET_MAX_THROTTLE;) {
        expected /= 2;
        budget->throttle *= 2;
    }
    budget->calm_periods = budget->used < budget->allowed / 3 ? budget->calm_periods + 1 : 0;
    if (budget->calm_periods >= CALM_PERIODS_TO_RECOVER && budget->throttle > 1)
        budget->throttle /= 2;
    return budget->throttle != before;
}

uint64_t cpu_time_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
