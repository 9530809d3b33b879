#include "service/day_weights.h"

#include <math.h>

#include "storage/batches.h"

static int64_t day_of(int64_t hour)
{
    return hour / HOURS_PER_DAY;
}

double day_decay(int64_t hour, int64_t last_hour)
{
    return exp2((double)(day_of(hour) - day_of(last_hour)) / HALF_LIFE_DAYS);
}

bool day_window_is_old(DayWindow window, int64_t hour)
{
    return day_of(hour) < day_of(window.last_hour) - 1;
}

double day_window_weight(DayWindow window, int64_t hour)
{
    double all_days = 0, old_days = 0, recent_days = 0;
    for (int64_t day = day_of(window.first_hour); day <= day_of(window.last_hour); day++) {
        int64_t same = day * HOURS_PER_DAY + hour % HOURS_PER_DAY;
        double decay = day_decay(same, window.last_hour);
        all_days += decay;
        if (same >= window.first_hour && same <= window.last_hour)
            *(day_window_is_old(window, same) ? &old_days : &recent_days) += decay;
    }
    double decay = day_decay(hour, window.last_hour);
    return day_window_is_old(window, hour) ? decay / all_days : (1 - old_days / all_days) * (decay / recent_days);
}
