/* Counts hardware events in a few threads of a program, chosen at random. That is enough for their ratios. */
#pragma once

#include "base/json.h"

typedef struct {
    const char *name; /* in a reading; NULL ends a list */
    uint32_t type;
    uint64_t config;
} CountedEvent;

/* Instructions, cycles, and misses of the instruction cache and the branch predictor. */
extern const CountedEvent hardware_events[];

/* Whether this host has the first of them. */
bool thread_counters_exist(const CountedEvent *events);

typedef struct ThreadCounters ThreadCounters;

/* pids is a GArray of pid_t. Any but the first event may be missing here. They are counted over the very same time. */
ThreadCounters *thread_counters_start(const CountedEvent *events, const GArray *pids);
void thread_counters_free(ThreadCounters *counters);
/* Adds each event's count so far to the member with its name. */
void thread_counters_read(const ThreadCounters *counters, json_t *reading);
