/* Ranges of addresses, and who owns each address where they overlap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end; /* half-open */
    uint64_t rank;       /* the lowest wins an overlap */
    uint32_t value, extra;
} Interval;

GArray *intervals_new(void);
/* Leaves out an empty or backward interval. */
void intervals_add(GArray *intervals, Interval interval);

/* Makes intervals sorted and disjoint, by cutting each down to the parts that it wins. */
void intervals_flatten(GArray *intervals);

/* The one of some flat intervals that holds address, or NULL. */
const Interval *intervals_find(const GArray *flat, uint64_t address);

static inline Interval *intervals_at(const GArray *intervals, size_t number)
{
    return &g_array_index(intervals, Interval, number);
}
