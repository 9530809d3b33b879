#include "sampler/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <programs.skel.h>
#include <sys/stat.h>

enum { MAX_MACHINES = 8 };

struct Probe {
    SampleSource source;
    Event event;
    ProbeListener listener;
    struct programs *bpf;
    struct ring_buffer *ring;
    GPtrArray *links; /* struct bpf_link, each owning the event of one CPU */
    uint64_t lost_so_far;
};

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
    if (level == LIBBPF_WARN)
        g_logv("libbpf", G_LOG_LEVEL_DEBUG, format, args);
    return 0;
}

static bool fail_in_kernel(const char *what, GError **error)
{
    if (errno == EPERM)
        return error_fail(error, ANNEAL_ERROR_DENIED, PRIVILEGE_REMEDY, "the kernel does not let this user %s", what);
    return error_fail(error, ANNEAL_ERROR_FAILED,
                      "the sampler needs Linux 6.1 or later, with BTF; set G_MESSAGES_DEBUG=libbpf for details",
                      "cannot %s: %s", what, g_strerror(errno));
}

static struct bpf_program *sampling_program(const Probe *probe, SampleSource source)
{
    struct bpf_program *const programs[SOURCE_KINDS] = {
        [SOURCE_TIMER] = probe->bpf->progs.sample_timer,
        [SOURCE_LOOKAHEAD] = probe->bpf->progs.sample_lookahead,
        [SOURCE_HARDWARE] = probe->bpf->progs.sample_hardware,
    };
    return programs[source];
}

static int dispatch(void *data, void *record, G_GNUC_UNUSED size_t size)
{
    const ProbeListener *listener = data;
    if (*(const uint32_t *)record == RECORD_FILE)
        listener->on_file(record, listener->data);
    else
        listener->on_sample(record, listener->data);
    return 0;
}

static bool load(Probe *probe, GError **error)
{
    libbpf_set_print(log_libbpf);
    struct programs *bpf = probe->bpf = programs__open();
    if (!bpf)
        return fail_in_kernel("open the BPF programs", error);
    for (int source = 0; source < SOURCE_KINDS; source++)
        bpf_program__set_autoload(sampling_program(probe, source), source == (int)probe->source);

    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    bpf->rodata->sampler_pid_namespace = namespace.st_ino;
    bpf->rodata->machine_count = CLAMP(libbpf_num_possible_cpus(), 1, MAX_MACHINES);
    bpf_map__set_max_entries(bpf->maps.machines, bpf->rodata->machine_count);
    bpf_map__set_autocreate(bpf->maps.machines, probe->source == SOURCE_LOOKAHEAD);
    if (programs__load(bpf) != 0 || programs__attach(bpf) != 0)
        return fail_in_kernel("load the BPF programs", error);
    probe->ring = ring_buffer__new(bpf_map__fd(bpf->maps.records), dispatch, &probe->listener, NULL);
    return probe->ring || fail_in_kernel("map the ring buffer", error);
}

static bool attach(Probe *probe, int cpu, GError **error)
{
    g_autoptr(GError) cause = NULL;
    int fd = event_open(&probe->event, cpu, &cause);
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (fd < 0)
        return true;
    /* The event is opened first, since that fails at once where loading would take a while. */
    bool loaded = probe->bpf || load(probe, error);
    struct bpf_link *link = loaded ? bpf_program__attach_perf_event(sampling_program(probe, probe->source), fd) : NULL;
    if (link) {
        g_ptr_array_add(probe->links, link);
        return true;
    }
    if (loaded)
        fail_in_kernel("attach to the event", error);
    close(fd);
    return false;
}

static void destroy_link(gpointer link)
{
    bpf_link__destroy(link);
}

Probe *probe_new(SampleSource source, unsigned frequency, ProbeListener listener, GError **error)
{
    g_autoptr(Probe) probe = g_new0(Probe, 1);
    probe->source = source;
    probe->listener = listener;
    probe->links = g_ptr_array_new_with_free_func(destroy_link);
    if (!(source == SOURCE_HARDWARE ? event_for_branches : event_for_timer)(&probe->event, frequency, error))
        return NULL;
    for (int cpu = 0; cpu < MAX(libbpf_num_possible_cpus(), 1); cpu++) {
        if (!attach(probe, cpu, error))
            return NULL;
    }
    return g_steal_pointer(&probe);
}

void probe_free(Probe *probe)
{
    if (!probe)
        return;
    g_ptr_array_unref(probe->links);
    ring_buffer__free(probe->ring);
    programs__destroy(probe->bpf);
    g_free(probe);
}

SampleSource probe_source(const Probe *probe)
{
    return probe->source;
}

const Event *probe_event(const Probe *probe)
{
    return &probe->event;
}

bool probe_follow(Probe *probe, int pidfd, bool only_children, GError **error)
{
    ProcessState state = {.not_started = only_children};
    int status = bpf_map_update_elem(bpf_map__fd(probe->bpf->maps.processes), &pidfd, &state, BPF_NOEXIST);
    return status == 0 || errno == EEXIST ||
           error_fail(error, ANNEAL_ERROR_FAILED, NULL, "cannot follow the process: %s", g_strerror(errno));
}

int probe_fd(const Probe *probe)
{
    return ring_buffer__epoll_fd(probe->ring);
}

void probe_read(Probe *probe)
{
    ring_buffer__consume(probe->ring);
}

void probe_stop(Probe *probe)
{
    g_ptr_array_set_size(probe->links, 0);
}

uint64_t probe_take_lost(Probe *probe)
{
    uint64_t before = probe->lost_so_far;
    probe->lost_so_far = probe->bpf->bss->samples_lost;
    return probe->lost_so_far - before;
}

void probe_forget_file(Probe *probe, const FileKey *key)
{
    bpf_map_delete_elem(bpf_map__fd(probe->bpf->maps.file_numbers), key);
}
