/* A speed-up with its 95% interval. Costs are compared by their logarithms, so that ratios become differences. */
#pragma once

#include <math.h>

#include "base/json.h"

typedef struct {
    double log_gain; /* log(base's cost / build's cost); NAN if nothing is known */
    double margin;   /* half of the interval; NAN if there is too little data for one */
} Estimate;

#define NO_ESTIMATE ((Estimate){NAN, NAN})

/* A sum of independent variances, each of them itself an estimate. It starts as zeros. */
typedef struct {
    double variance;
    double doubt; /* each part squared, over its degrees of freedom */
} Spread;

void spread_add(Spread *spread, double variance, double freedom);
/* Satterthwaite's degrees of freedom; infinite if nothing varies. */
double spread_freedom(Spread spread);

/* The t that |T| stays below 95% of the time. freedom is rounded down, which can only widen an interval. */
double student_critical_value(double freedom);
/* Half of the 95% interval, with no more degrees of freedom than most_freedom. */
double spread_margin(Spread spread, double most_freedom);

static inline bool estimate_has_interval(Estimate estimate)
{
    return !isnan(estimate.margin);
}

/* {gain, low, high, verdict}, as docs/gains.md describes them. */
json_t *estimate_to_json(Estimate estimate);

/* JSON has no NAN or infinity: they become null. */
static inline json_t *json_real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}
