#include "sampler/events.h"

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/spelling.h"

/* A busy core retires about this many taken branches a second. */
enum { TAKEN_BRANCHES_A_SECOND = 400000000 };

/* Each vendor's name for the event, and its raw code for CPUs that are newer than libpfm4's tables. */
static const struct {
    const char *vendor; /* how its name begins in CPUID */
    const char *name;
    uint64_t raw;
} taken_branch_events[] = {
    {"Genu", "BR_INST_RETIRED:NEAR_TAKEN", 0x20c4},
    {"Auth", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS", 0xc4},
};

#define PFM_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* The suggestion is part of the message, which is all that a job's report carries. */
static void refuse_name(const char *name, const char *reason, GError **error)
{
    static const char *const usual[] = {"branch-misses",    "branches",       "cache-misses", "cache-references",
                                        "context-switches", "cpu-migrations", "cycles",       "instructions",
                                        "major-faults",     "minor-faults",   "page-faults",  NULL};
    const char *nearest = spelling_nearest(name, usual);
    if (nearest && g_ascii_strcasecmp(nearest, name) != 0)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, NULL, "libpfm4 knows no event %s (did you mean '%s'?)", name, nearest);
    else
        error_set(error, ANNEAL_ERROR_NOT_FOUND, NULL, "libpfm4 knows no event %s on this CPU: %s", name, reason);
}

/* libpfm4's tables take 2 MB as soon as it is loaded, so it is loaded only for as long as this takes. */
static bool encode(Event *event, const char *name, int privileges, GError **error)
{
    *event = (Event){.name = name, .attr.size = sizeof event->attr};
    void *pfm = dlopen("libpfm.so.4", RTLD_NOW);
    if (!pfm)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "install libpfm4", "cannot name the event %s: %s", name,
                          dlerror());
    pfm_perf_encode_arg_t argument = {.attr = &event->attr, .size = sizeof argument};
    int status = PFM_FUNCTION(pfm, pfm_initialize)();
    if (status == PFM_SUCCESS)
        status = PFM_FUNCTION(pfm, pfm_get_os_event_encoding)(name, privileges, PFM_OS_PERF_EVENT_EXT, &argument);
    if (status != PFM_SUCCESS)
        refuse_name(name, PFM_FUNCTION(pfm, pfm_strerror)(status), error);
    PFM_FUNCTION(pfm, pfm_terminate)();
    dlclose(pfm);
    return status == PFM_SUCCESS;
}

static void sample_user_code(Event *event, uint64_t period)
{
    event->attr.sample_period = period;
    event->attr.exclude_kernel = event->attr.exclude_hv = event->attr.disabled = true;
}

Event event_for_timer(uint64_t period_ns, bool in_kernel_too)
{
    Event event = {"cpu-clock",
                   {.size = sizeof event.attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK}};
    sample_user_code(&event, period_ns);
    event.attr.exclude_kernel = !in_kernel_too;
    event.attr.exclude_idle = true;
    return event;
}

bool event_for_counter(Event *event, const char *name, unsigned frequency, GError **error)
{
    if (!encode(event, name, PFM_PLM0 | PFM_PLM3, error))
        return false;
    event->attr.sample_freq = frequency;
    event->attr.freq = event->attr.disabled = true;
    /* A precise event would have to record its own call chain for BPF to get the kernel's frames. */
    event->attr.precise_ip = 0;
    return true;
}

bool event_for_branches(Event *event, unsigned frequency, GError **error)
{
    unsigned vendor = 0;
#ifdef __x86_64__
    __get_cpuid_max(0, &vendor);
#endif
    const size_t kinds = G_N_ELEMENTS(taken_branch_events);
    size_t kind = 0;
    while (kind < kinds && !encode(event, taken_branch_events[kind].name, PFM_PLM3, NULL))
        kind++;
    for (size_t i = 0; kind == kinds && i < kinds; i++) {
        if (memcmp(taken_branch_events[i].vendor, &vendor, sizeof vendor) == 0) {
            *event = (Event){taken_branch_events[i].name,
                             {.size = sizeof event->attr, .type = PERF_TYPE_RAW, .config = taken_branch_events[i].raw}};
            kind = i;
        }
    }
    if (kind == kinds)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, NULL, "no branch event is known for this CPU");

    /* AMD's BRS takes only a fixed period and no other filter bits. An odd period keeps out of step with loops. */
    sample_user_code(event, TAKEN_BRANCHES_A_SECOND / frequency | 1);
    event->attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
    event->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
    return true;
}

int event_open(const Event *event, int cpu, GError **error)
{
    struct perf_event_attr attr = event->attr;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int fd = perf_event_open(&attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 || errno == ENODEV)
        return fd;
    if (errno == EACCES || errno == EPERM)
        error_set(error, ANNEAL_ERROR_DENIED, PRIVILEGE_REMEDY, "the kernel does not let this user sample");
    else if ((errno == ENOENT || errno == EOPNOTSUPP) && !attr.branch_sample_type)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, NULL, "this machine has no counter for %s", event->name);
    else if (errno == ENOENT || errno == EOPNOTSUPP)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, NULL, "this machine has no %s",
                  errno == ENOENT ? "performance counters" : "branch-record hardware");
    else
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "cannot open the event %s: %s", event->name, g_strerror(errno));
    return -1;
}

bool event_try(const Event *event, GError **error)
{
    int fd = event_open(event, sched_getcpu(), error);
    if (fd >= 0)
        close(fd);
    else if (error && !*error)
        error_set(error, ANNEAL_ERROR_NOT_FOUND, NULL, "this machine cannot count %s", event->name);
    return fd >= 0;
}

bool event_read(int fd, EventCount *count)
{
    return read(fd, count, sizeof *count) == sizeof *count;
}
