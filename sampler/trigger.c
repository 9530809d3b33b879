#include "sampler/trigger.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    struct bpf_link *link; /* NULL while the CPU is offline; it owns fd */
    int fd;
    uint64_t enabled_ns; /* when last read */
} CpuEvent;

struct Trigger {
    Event event;
    char *name;
    struct bpf_program *program;
    uint32_t cookie;
    int cpu_count;
    CpuEvent cpus[];
};

static bool start_on(Trigger *trigger, int cpu, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int fd = event_open(&trigger->event, cpu, &cause);
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (fd < 0)
        return true;
    LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = (uint64_t)g_random_int() << 32 | trigger->cookie);
    trigger->cpus[cpu] = (CpuEvent){bpf_program__attach_perf_event_opts(trigger->program, fd, &options), fd, 0};
    if (trigger->cpus[cpu].link)
        return true;
    error_set(error, ANNEAL_ERROR_FAILED, NULL, "cannot attach to the event %s: %s", trigger->name, g_strerror(errno));
    close(fd);
    return false;
}

Trigger *trigger_new(const Event *event, struct bpf_program *program, uint32_t cookie, GError **error)
{
    int cpu_count = MAX(libbpf_num_possible_cpus(), 1);
    g_autoptr(Trigger) trigger = g_malloc0(sizeof(Trigger) + cpu_count * sizeof(CpuEvent));
    *trigger = (Trigger){*event, g_strdup(event->name), program, cookie, cpu_count};
    trigger->event.name = trigger->name;
    if (!event_try(event, error))
        return NULL;
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        if (!start_on(trigger, cpu, error))
            return NULL;
    }
    return g_steal_pointer(&trigger);
}

void trigger_free(Trigger *trigger)
{
    if (!trigger)
        return;
    for (int cpu = 0; cpu < trigger->cpu_count; cpu++)
        bpf_link__destroy(trigger->cpus[cpu].link);
    g_free(trigger->name);
    g_free(trigger);
}

void trigger_follow_cpus(Trigger *trigger, long online)
{
    long missing = online;
    for (CpuEvent *own = trigger->cpus; own < trigger->cpus + trigger->cpu_count; own++) {
        EventCount now;
        if (own->link && event_read(own->fd, &now) && now.enabled_ns != own->enabled_ns) {
            own->enabled_ns = now.enabled_ns;
            missing--;
        } else {
            bpf_link__destroy(g_steal_pointer(&own->link));
        }
    }
    for (int cpu = 0; missing > 0 && cpu < trigger->cpu_count; cpu++) {
        if (!trigger->cpus[cpu].link)
            start_on(trigger, cpu, NULL);
    }
}
