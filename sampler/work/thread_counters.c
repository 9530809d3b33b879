#include "sampler/work/thread_counters.h"

#include <perfmon/perf_event.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/work/programs.h"

enum { MAX_THREADS = 16, NO_GROUP = -1, ANY_CPU = -1 };

const CountedEvent hardware_events[] = {
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"branch_misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"icache_misses", PERF_TYPE_HW_CACHE,
     PERF_COUNT_HW_CACHE_L1I | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16},
    {NULL, 0, 0},
};

typedef struct {
    const char *name;
    int fd;
} Counter;

struct ThreadCounters {
    GArray *open; /* Counter */
};

static int open_event(const CountedEvent *event, pid_t thread, int group)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = event->type,
                                   .config = event->config,
                                   .disabled = group == NO_GROUP,
                                   .exclude_kernel = true,
                                   .exclude_hv = true};
    return perf_event_open(&attr, thread, ANY_CPU, group, PERF_FLAG_FD_CLOEXEC);
}

bool thread_counters_exist(const CountedEvent *events)
{
    g_auto(FileDescriptor) fd = open_event(events, 0, NO_GROUP);
    return fd >= 0;
}

static void count_thread(ThreadCounters *counters, const CountedEvent *events, pid_t thread)
{
    int leader = NO_GROUP;
    for (const CountedEvent *event = events; event->name && (event == events || leader != NO_GROUP); event++) {
        const Counter counter = {event->name, open_event(event, thread, leader)};
        leader = event == events ? counter.fd : leader;
        if (counter.fd >= 0)
            g_array_append_val(counters->open, counter);
    }
    if (leader != NO_GROUP)
        ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
}

ThreadCounters *thread_counters_start(const CountedEvent *events, const GArray *pids)
{
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *directory = g_strdup_printf("/proc/%d/task", g_array_index(pids, pid_t, i));
        programs_list_ids(directory, threads);
    }
    ThreadCounters *counters = g_new(ThreadCounters, 1);
    counters->open = g_array_new(FALSE, FALSE, sizeof(Counter));
    for (int chosen = 0; chosen < MAX_THREADS && threads->len; chosen++) {
        guint pick = (guint)g_random_int_range(0, (gint32)threads->len);
        count_thread(counters, events, g_array_index(threads, pid_t, pick));
        g_array_remove_index_fast(threads, pick);
    }
    return counters;
}

void thread_counters_free(ThreadCounters *counters)
{
    if (!counters)
        return;
    for (guint i = 0; i < counters->open->len; i++)
        close(g_array_index(counters->open, Counter, i).fd);
    g_array_unref(counters->open);
    g_free(counters);
}

void thread_counters_read(const ThreadCounters *counters, json_t *reading)
{
    for (guint i = 0; i < counters->open->len; i++) {
        const Counter *counter = &g_array_index(counters->open, Counter, i);
        uint64_t count;
        if (read(counter->fd, &count, sizeof count) == sizeof count)
            json_object_set_new(reading, counter->name, json_real(json_double(reading, counter->name) + (double)count));
    }
}
