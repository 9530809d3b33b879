/* The perf events that trigger samples: one on each CPU, so that even the shortest process gets its share. */
#pragma once

#include <perfmon/perf_event.h>

#include "base/error.h"

#define PRIVILEGE_REMEDY "run anneal-sampler as root, or with CAP_BPF and CAP_PERFMON"

typedef struct {
    const char *name; /* as libpfm4 spells it; static */
    struct perf_event_attr attr;
} Event;

/* The CPU clock, which every machine has. */
bool event_for_timer(Event *event, unsigned frequency, GError **error);
/* Retired taken branches with their branch stack, for this CPU's vendor. It may still fail to open. */
bool event_for_branches(Event *event, unsigned frequency, GError **error);

/* Returns a file descriptor, or -1 with no error for a CPU that is offline. The event starts disabled. */
int event_open(const Event *event, int cpu, GError **error);
