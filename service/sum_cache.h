/* What a build does on an average day, with recent days counting most.
 *
 * Each hour of the day is a weighted mean over the days in the window, and the result is the sum of those 24. So the
 * time of day at which one asks makes no difference, and data that spans less than a day is simply added up.
 *
 * The result depends on the data alone, not on its order or on the clock. Partial sums are kept as derived blobs, so
 * that a refresh reads only the new batches, the newest hour and one sum of all the rest. */
#pragma once

#include "service/service.h"
#include "service/sum.h"

#define SUM_CACHE_FOLDER "sums"

enum { HOURS_PER_DAY = 24, HALF_LIFE_DAYS = 7, WINDOW_DAYS = 35, SUM_MAX_THREADS = 4 };

typedef struct {
    const char *build_id;
    const json_t *filter;
    const GArray *hours;           /* the build's BuildHour within the window, oldest first */
    int64_t first_hour, last_hour; /* the window, which holds every hour that passes the filter */
    const char *user;              /* tells apart those who sum this build over different windows */
} SumRequest;

Sum *sum_cache_average_day(Service *service, const SumRequest *request, GError **error);

/* Roughly how many samples that day has, found without reading any. */
double sum_cache_mean_samples(const SumRequest *request);
