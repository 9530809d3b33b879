/* What a build does on an average day, with recent days counting most.
 *
 * Each hour of the day is a weighted mean over the days in the window, and the result is the sum of those 24. So the
 * time of day at which one asks makes no difference, and data that spans less than a day is simply added up. The last
 * two days of the window are weighed hour by hour, and make up for the hours that other days lack. So each earlier day
 * has one weight, and its roll-up will do.
 *
 * The result depends on the data alone, not on its order or on how far it has been rolled up. Partial sums are cached,
 * so that a refresh reads only the newest hour and one sum of all the rest. */
#pragma once

#include "service/day_weights.h"
#include "service/service.h"
#include "service/sum.h"
#include "storage/batches.h"

enum { WINDOW_DAYS = 35 };

typedef struct {
    const char *build_id;
    const json_t *filter;
    const GArray *hours; /* the build's BuildHour within the window, oldest first */
    DayWindow window;    /* holds every hour that passes the filter */
    const char *user;    /* tells apart those who sum this build over different windows */
    /* For a retired build, its last hour; else 0. Its sum is on the scale of that day, and so stays the same as it
     * fades. */
    int64_t retired_hour;
    bool may_lag; /* as in history_read_counts, for the newest hour */
} SumRequest;

Sum *sum_cache_average_day(Service *service, const SumRequest *request, GError **error);

/* Roughly how many samples the average day has, found without reading any. */
double sum_cache_mean_samples(const SumRequest *request);
