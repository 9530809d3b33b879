#include "sampler/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <programs.skel.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/architecture.h"
#include "sampler/cgroup.h"
#include "sampler/sleepers.h"
#include "sampler/trigger.h"

enum { MAX_MACHINES = 8 };

static const uint64_t NS_A_SECOND = 1000000000;

struct Probe {
    ProbeOptions options;
    Event event;
    struct programs *bpf;
    struct programs *for_sleepers; /* NULL but between preparing for them and finding them */
    struct ring_buffer *ring;
    GPtrArray *triggers;
    struct bpf_link *scheduler;
    long cpus;
    unsigned announcements;  /* of files and processes */
    gint64 generation_began; /* monotonic */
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

static int dispatch(void *data, void *record, size_t size)
{
    Probe *probe = data;
    uint32_t kind = *(const uint32_t *)record;
    probe->announcements += kind == RECORD_FILE || kind == RECORD_PROCESS;
    probe->options.on_record(record, size, probe->options.data);
    return 0;
}

static void leave_out_stacks(struct programs *bpf)
{
    struct bpf_map *const maps[] = {
        bpf->maps.stack_scratch, bpf->maps.stack_counts,      bpf->maps.after_stack,   bpf->maps.waits,
        bpf->maps.unwind_files,  bpf->maps.unwind_chunks,     bpf->maps.unwind_rules,  bpf->maps.unwind_memory,
        bpf->maps.runtime_files, bpf->maps.runtime_processes, bpf->maps.runtime_known, bpf->maps.runtime_latest,
        bpf->maps.python_hints,  bpf->maps.counter_readings};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        bpf_map__set_autocreate(maps[i], false);
    bpf_program__set_autoload(bpf->progs.stack_on_timer, false);
    bpf_program__set_autoload(bpf->progs.stack_on_counter, false);
    bpf_program__set_autoload(bpf->progs.stack_on_switch, false);
}

static bool load(Probe *probe, GError **error)
{
    libbpf_set_print(log_libbpf);
    struct programs *bpf = probe->bpf = programs__open();
    if (!bpf)
        return fail_in_kernel("open the BPF programs", error);
    for (int source = 0; source < SOURCE_KINDS; source++)
        bpf_program__set_autoload(sampling_program(probe, source), source == (int)probe->options.source);
    bpf_program__set_autoattach(bpf->progs.stack_on_switch, false);
    sleepers_leave_out(bpf);
    bpf_program__set_autoload(bpf->progs.stack_on_switch, probe->options.waits);
    bpf_program__set_autoload(bpf->progs.stack_on_counter, probe->options.counters);
    if (!probe->options.stacks)
        leave_out_stacks(bpf);
    if (!probe->options.whole_host)
        bpf_map__set_max_entries(bpf->maps.groups, 1);

    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    bpf->rodata->sampler_pid_namespace = namespace.st_ino;
    bpf->rodata->machine_count = CLAMP(libbpf_num_possible_cpus(), 1, MAX_MACHINES);
    bpf->bss->controls = (Controls){.whole_host = probe->options.whole_host, .branch_boost = 1};
    bpf_map__set_max_entries(bpf->maps.machines, bpf->rodata->machine_count);
    bpf_map__set_autocreate(bpf->maps.machines, probe->options.source == SOURCE_LOOKAHEAD);
    if (programs__load(bpf) != 0 || programs__attach(bpf) != 0)
        return fail_in_kernel("load the BPF programs", error);
    probe->ring = ring_buffer__new(bpf_map__fd(bpf->maps.records), dispatch, probe, NULL);
    return probe->ring || fail_in_kernel("map the ring buffer", error);
}

static bool put_descriptor(struct bpf_map *array, int fd)
{
    return bpf_map_update_elem(bpf_map__fd(array), &(uint32_t){0}, &fd, BPF_ANY) == 0;
}

static bool limit_to_cgroup(Probe *probe, GError **error)
{
    g_auto(FileDescriptor) fd = cgroup_open(probe->options.cgroup, error);
    struct stat status;
    if (fd < 0)
        return false;
    if (fstat(fd, &status) != 0)
        return fail_in_kernel("choose the cgroup", error);
    probe->bpf->bss->controls.cgroup = status.st_ino;
    return true;
}

static bool choose_event(Probe *probe, uint64_t period_ns, bool in_kernel_too, GError **error)
{
    if (probe->options.source == SOURCE_HARDWARE)
        return event_for_branches(&probe->event, MAX(NS_A_SECOND / period_ns, 1), error);
    probe->event = event_for_timer(period_ns, in_kernel_too);
    return true;
}

static bool check_architecture(const ProbeOptions *options, GError **error)
{
    enum { BPF_PAGE_BYTES = 4096 };
    if (getpagesize() != BPF_PAGE_BYTES)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "boot a kernel with pages of 4 KiB",
                          "pages of %d KiB are not supported", getpagesize() / 1024);
    return (!options->stacks || architecture_require_x86("call stacks", error)) &&
           (options->source == SOURCE_TIMER || architecture_require_x86("branch records and traces", error));
}

Probe *probe_new(const ProbeOptions *options, GError **error)
{
    if (!check_architecture(options, error))
        return NULL;
    g_autoptr(Probe) probe = g_new0(Probe, 1);
    probe->options = *options;
    probe->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    probe->triggers = g_ptr_array_new_with_free_func((GDestroyNotify)trigger_free);
    /* The event is tried first, since that fails at once where loading would take a while. */
    bool ok = choose_event(probe, NS_A_SECOND, options->stacks, error) && event_try(&probe->event, error) &&
              load(probe, error) && (!options->cgroup || limit_to_cgroup(probe, error));
    return ok ? g_steal_pointer(&probe) : NULL;
}

void probe_free(Probe *probe)
{
    if (!probe)
        return;
    g_ptr_array_unref(probe->triggers);
    bpf_link__destroy(probe->scheduler);
    ring_buffer__free(probe->ring);
    programs__destroy(probe->for_sleepers);
    programs__destroy(probe->bpf);
    g_free(probe);
}

static bool start(Probe *probe, const Event *event, struct bpf_program *program, uint32_t cookie, GError **error)
{
    Trigger *trigger = trigger_new(event, program, cookie, error);
    if (trigger)
        g_ptr_array_add(probe->triggers, trigger);
    return trigger != NULL;
}

bool probe_start_clocks(Probe *probe, uint64_t stack_period_ns, uint64_t branch_period_ns, GError **error)
{
    struct programs *bpf = probe->bpf;
    struct bpf_program *for_branches = sampling_program(probe, probe->options.source);
    bpf->bss->controls.stack_period_ns = stack_period_ns;
    branch_period_ns /= bpf->bss->controls.branch_boost;
    bpf->bss->controls.branch_period_ns = branch_period_ns;
    if (branch_period_ns && !choose_event(probe, branch_period_ns, false, error))
        return false;
    /* The interrupt is much of a sample's cost, so one serves both where it can. */
    bool shares_timer = stack_period_ns && probe->options.source != SOURCE_HARDWARE;
    if (shares_timer && !put_descriptor(bpf->maps.after_stack, bpf_program__fd(for_branches)))
        return fail_in_kernel("chain the BPF programs", error);
    Event timer = event_for_timer(stack_period_ns, true);
    return (!stack_period_ns || start(probe, &timer, bpf->progs.stack_on_timer, 0, error)) &&
           (!branch_period_ns || shares_timer || start(probe, &probe->event, for_branches, 0, error));
}

void probe_boost_branches(Probe *probe, unsigned factor)
{
    probe->bpf->bss->controls.branch_boost = factor;
}

bool probe_start_counter(Probe *probe, const char *name, unsigned slot, unsigned frequency, GError **error)
{
    Event event;
    return event_for_counter(&event, name, frequency, error) &&
           start(probe, &event, probe->bpf->progs.stack_on_counter, slot, error);
}

void probe_stop_events(Probe *probe)
{
    g_ptr_array_set_size(probe->triggers, 0);
}

bool probe_time_waits(Probe *probe, unsigned divisor, GError **error)
{
    if (!divisor) {
        bpf_link__destroy(g_steal_pointer(&probe->scheduler));
        return true;
    }
    probe->bpf->bss->controls.off_cpu_divisor = divisor;
    if (!probe->scheduler) {
        probe->bpf->bss->controls.wait_round++;
        probe->scheduler = bpf_program__attach(probe->bpf->progs.stack_on_switch);
    }
    return probe->scheduler || fail_in_kernel("attach to the scheduler", error);
}

static bool read_for_news(void *data)
{
    Probe *probe = data;
    unsigned before = probe->announcements;
    probe_read(probe);
    return probe->announcements != before;
}

void probe_prepare_for_sleepers(Probe *probe)
{
    if (!probe->for_sleepers)
        probe->for_sleepers = sleepers_load(probe->bpf);
}

bool probe_find_sleepers(Probe *probe, GError **error)
{
    probe_prepare_for_sleepers(probe);
    bool ok = (probe->for_sleepers && sleepers_find(probe->for_sleepers, read_for_news, probe)) ||
              fail_in_kernel("take the stacks of threads that were already asleep", error);
    g_clear_pointer(&probe->for_sleepers, programs__destroy);
    return ok;
}

void probe_follow_cpus(Probe *probe)
{
    probe->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    for (guint i = 0; i < probe->triggers->len; i++)
        trigger_follow_cpus(probe->triggers->pdata[i], probe->cpus);
}

long probe_cpus(const Probe *probe)
{
    return probe->cpus;
}

SampleSource probe_source(const Probe *probe)
{
    return probe->options.source;
}

const Event *probe_event(const Probe *probe)
{
    return &probe->event;
}

const Totals *probe_totals(const Probe *probe)
{
    return &probe->bpf->bss->totals;
}

UnwindMaps probe_unwind_maps(const Probe *probe)
{
    return (UnwindMaps){bpf_map__fd(probe->bpf->maps.unwind_files), bpf_map__fd(probe->bpf->maps.unwind_chunks),
                        bpf_map__fd(probe->bpf->maps.unwind_rules)};
}

RuntimeMaps probe_runtime_maps(const Probe *probe)
{
    return (RuntimeMaps){bpf_map__fd(probe->bpf->maps.runtime_files), bpf_map__fd(probe->bpf->maps.runtime_processes),
                         &probe->bpf->bss->note_generation};
}

int probe_stack_map(const Probe *probe)
{
    return bpf_map__fd(probe->bpf->maps.stack_counts);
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

/* Has the CPUs forget what they remember of processes. */
static void next_generation(Probe *probe)
{
    probe->bpf->bss->controls.generation++;
    probe->generation_began = g_get_monotonic_time();
}

void probe_read(Probe *probe)
{
    if (g_get_monotonic_time() - probe->generation_began >= G_TIME_SPAN_SECOND)
        next_generation(probe);
    ring_buffer__consume(probe->ring);
}

void probe_plan_first(Probe *probe, GroupPlan plan)
{
    probe->bpf->bss->controls.first_plan = plan;
    next_generation(probe);
}

void probe_plan_group(Probe *probe, uint64_t group, GroupPlan plan)
{
    bpf_map_update_elem(bpf_map__fd(probe->bpf->maps.groups), &group, &plan, BPF_EXIST);
    next_generation(probe);
}

void probe_set_trace_interval(Probe *probe, uint32_t file, uint32_t interval)
{
    int appetites = bpf_map__fd(probe->bpf->maps.appetites);
    if (interval == SAMPLES_PER_TRACE)
        bpf_map_delete_elem(appetites, &file);
    else if (bpf_map_update_elem(appetites, &file, &interval, BPF_ANY) == 0)
        probe->bpf->bss->controls.has_appetites = true;
}

void probe_forget_group(Probe *probe, uint64_t group)
{
    bpf_map_delete_elem(bpf_map__fd(probe->bpf->maps.groups), &group);
    next_generation(probe);
}

void probe_forget_file(Probe *probe, const FileKey *key)
{
    bpf_map_delete_elem(bpf_map__fd(probe->bpf->maps.file_numbers), key);
    next_generation(probe);
}
