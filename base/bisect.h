#pragma once

#include <glib.h>

/* How many items of a GArray, which is sorted by that member, have it at most value. */
#define BISECT(Type, array, member, value)                                                                             \
    ({                                                                                                                 \
        guint low_ = 0;                                                                                                \
        for (guint high_ = (array)->len; low_ < high_;) {                                                              \
            guint middle_ = low_ + (high_ - low_) / 2;                                                                 \
            if (g_array_index(array, Type, middle_).member <= (value))                                                 \
                low_ = middle_ + 1;                                                                                    \
            else                                                                                                       \
                high_ = middle_;                                                                                       \
        }                                                                                                              \
        low_;                                                                                                          \
    })
