/* The weight of each hour in an average day, as service/sum_cache.h describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { HALF_LIFE_DAYS = 7 };

/* Hours are inclusive. */
typedef struct {
    int64_t first_hour, last_hour;
} DayWindow;

/* Whether an hour lies before the window's last two days, so that all of its day has the same weight. */
bool day_window_is_old(DayWindow window, int64_t hour);

/* For each hour of the day, the weights over the window add up to 1. */
double day_window_weight(DayWindow window, int64_t hour);

/* What an hour's day counts for, when that of last_hour counts 1. */
double day_decay(int64_t hour, int64_t last_hour);
