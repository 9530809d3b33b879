/* The perf events that trigger samples: one on each CPU, so that even the shortest process gets its share. */
#pragma once

#include <perfmon/perf_event.h>

#include "base/error.h"

#define PRIVILEGE_REMEDY                                                                                               \
    "run anneal-sampler as root, or with CAP_BPF and CAP_PERFMON and kernel.perf_event_paranoid below 3"

typedef struct {
    const char *name; /* as libpfm4 spells it; borrowed */
    struct perf_event_attr attr;
} Event;

/* The CPU clock, which every machine has. */
Event event_for_timer(uint64_t period_ns, bool in_kernel_too);
/* Any event that libpfm4 can name, with a period that the kernel fits to the frequency. It may still fail to open. */
bool event_for_counter(Event *event, const char *name, unsigned frequency, GError **error);
/* Retired taken branches with their branch stack, for this CPU's vendor. It may still fail to open. */
bool event_for_branches(Event *event, unsigned frequency, GError **error);

/* Returns a file descriptor, or -1 with no error for a CPU that is offline. The event starts disabled. */
int event_open(const Event *event, int cpu, GError **error);
/* Whether it can be opened. */
bool event_try(const Event *event, GError **error);

typedef struct {
    uint64_t count, enabled_ns, running_ns;
} EventCount;

bool event_read(int fd, EventCount *count);
