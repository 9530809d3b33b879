#include "sampler/recorder.h"

#include <malloc.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "sampler/best_probe.h"
#include "sampler/services.h"
#include "sampler/stack_counts.h"
#include "sampler/stack_frames.h"
#include "sampler/summary.h"
#include "sampler/telemetry.h"

/* A window that holds more ends early. This bounds memory and the size of a batch however much code runs. */
enum { MAX_STEPS = 150000, MAX_FRAMES = 1000000, FRAMES_A_DISTINCT_FRAME = 16, FRAMES_A_STACK = 8 };
enum { BRANCH_BIT = SLOTS, MAX_LISTED_SERVICES = 1000 };
/* Each waking runs on cold caches, and costs as much as several samples. */
enum { POLL_MS = 1000, RETRY_POLL_MS = 250 };
static const gint64 FOLLOW_CPUS_EVERY = 2 * G_TIME_SPAN_SECOND;

struct Recorder {
    const Settings *settings;
    Probe *probe;
    Plan *plan; /* NULL until the first orders */
    FileKeeper *files;
    Services *services;
    StackCounts *stack_counts; /* NULL with no stacks */
    Runtimes *runtimes;        /* likewise */
    KernelSymbols *symbols;
    Telemetry *telemetry; /* NULL unless the whole host is sampled */
    Summary summary;
    TraceWeigher weigher;
    unsigned branch_boost;

    size_t steps, frames;     /* in this window */
    Totals reported, strays;  /* of the probe's losses; and samples that came before their group was announced */
    uint64_t window_start_ns; /* since the Unix epoch */
    gint64 window_deadline, cpus_deadline; /* monotonic */
};

static void on_sample(Recorder *recorder, const SampleRecord *sample)
{
    summary_add_sample(&recorder->summary, sample);
    Service *service = services_use(recorder->services, sample->group);
    recorder->strays.samples_lost += !service;
    if (!service || !(service->plan.wants & WANT_BRANCHES))
        return;
    if (!service->window)
        service->window =
            window_new(probe_source(recorder->probe), file_keeper_files(recorder->files), &recorder->weigher);
    size_t before = window_size(service->window);
    window_add_sample(service->window, sample);
    recorder->steps += window_size(service->window) - before;
    service->samples[BRANCH_BIT]++;
}

static void on_stack(const StackRecord *record, uint64_t samples, uint64_t value, void *data)
{
    Recorder *recorder = data;
    Service *service = services_use(recorder->services, record->group);
    recorder->strays.stacks_lost[record->slot] += service ? 0 : samples;
    if (!service || !(service->plan.wants >> record->slot & 1))
        return;
    if (!service->stacks)
        service->stacks = stacks_new();
    size_t before = service->stacks->frames->len;
    stack_frames_add(service->stacks, recorder->plan->events[record->slot], record,
                     (Stack){.samples = samples, .value = value}, file_keeper_files(recorder->files),
                     recorder->symbols);
    recorder->frames +=
        FRAMES_A_STACK + record->depth + (service->stacks->frames->len - before) * FRAMES_A_DISTINCT_FRAME;
    service->samples[record->slot] += samples;
}

static void drain_stacks(Recorder *recorder, bool keep_waits)
{
    if (recorder->stack_counts)
        stack_counts_drain(recorder->stack_counts, keep_waits, on_stack, recorder);
}

static void on_record(const void *record, size_t size, void *data)
{
    Recorder *recorder = data;
    switch (*(const uint32_t *)record) {
    case RECORD_FILE:
        file_keeper_add(recorder->files, record);
        break;
    case RECORD_GROUP:
        services_add_group(recorder->services, record);
        break;
    case RECORD_STACK:
        record = runtimes_name_stack(recorder->runtimes, record, &size);
        stack_counts_add(recorder->stack_counts, record, size);
        if (stack_counts_is_full(recorder->stack_counts))
            drain_stacks(recorder, true);
        break;
    case RECORD_PROCESS:
        runtimes_add_process(recorder->runtimes, record);
        break;
    case RECORD_NOTE:
        runtimes_add_note(recorder->runtimes, record);
        break;
    default:
        on_sample(recorder, record);
    }
}

static void begin_window(Recorder *recorder)
{
    recorder->window_start_ns = g_get_real_time() * 1000;
    recorder->window_deadline = g_get_monotonic_time() + recorder->settings->interval_s * G_TIME_SPAN_SECOND;
}

Recorder *recorder_new(const Settings *settings, bool stacks, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
    recorder->settings = settings;
    recorder->probe = best_probe_new(settings, stacks, on_record, recorder, error);
    if (!recorder->probe)
        return NULL;
    recorder->runtimes = stacks ? runtimes_new(probe_runtime_maps(recorder->probe)) : NULL;
    recorder->files = file_keeper_new(recorder->probe, recorder->runtimes);
    recorder->services = services_new(settings, recorder->probe);
    recorder->stack_counts = stacks ? stack_counts_new(probe_stack_map(recorder->probe)) : NULL;
    recorder->symbols = kernel_symbols_new();
    if (stacks && !kernel_symbols_name(recorder->symbols, UINT64_MAX))
        log_message("kernel frames will have no names; `anneal-sampler check` says how to get them");
    recorder->telemetry = settings_whole_host(settings) ? telemetry_new() : NULL;
    malloc_trim(0); /* libbpf has just freed the kernel's type information */
    return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    services_free(recorder->services);
    plan_free(recorder->plan);
    file_keeper_free(recorder->files);
    runtimes_free(recorder->runtimes);
    stack_counts_free(recorder->stack_counts);
    kernel_symbols_free(recorder->symbols);
    telemetry_free(recorder->telemetry);
    probe_free(recorder->probe);
    summary_clear(&recorder->summary);
    g_free(recorder);
}

/* A timer's sample gives both a stack and branch records, and counts once. */
static void credit_orders(const Plan *plan, Service *service)
{
    for (guint i = 0; i < plan->orders->len; i++) {
        Order *order = plan->orders->pdata[i];
        uint32_t wants = order_selects(order, service->name, service->labels) ? plan_wants(plan, order) : 0;
        for (int bit = 0; bit < (order->stacks ? BRANCH_BIT : BRANCH_BIT + 1); bit++)
            order->samples += wants >> bit & 1 ? service->samples[bit] : 0;
    }
    memset(service->samples, 0, sizeof service->samples);
}

void recorder_count_progress(Recorder *recorder)
{
    drain_stacks(recorder, true);
    g_autoptr(GList) services = services_list(recorder->services);
    for (GList *item = services; item; item = item->next)
        credit_orders(recorder->plan, item->data);
}

static void add_losses(Recorder *recorder, Batch *batch)
{
    static const char reason[] = "the sampler fell behind";
    Totals now = *probe_totals(recorder->probe);
    uint64_t lost = now.samples_lost - recorder->reported.samples_lost + recorder->strays.samples_lost;
    tally_add(batch->dropped, reason, lost);
    batch->samples_taken += lost;
    for (int slot = 0; slot < SLOTS; slot++) {
        lost = now.stacks_lost[slot] - recorder->reported.stacks_lost[slot] + recorder->strays.stacks_lost[slot];
        if (lost && recorder->plan->events[slot])
            tally_add(stacks_event(batch->stacks, recorder->plan->events[slot])->dropped, reason, lost);
    }
    recorder->reported = now;
    recorder->strays = (Totals){0};
    if (recorder->runtimes)
        runtimes_add_notices(recorder->runtimes, batch->notices);
}

static void send_batch(Recorder *recorder, Sink *sink, Batch *batch, uint64_t end_ns)
{
    const Event *event = probe_event(recorder->probe);
    struct utsname host;
    uname(&host);
    batch_set_text(&batch->host, host.nodename);
    batch_set_text(&batch->arch, host.machine);
    batch_set_text(&batch->event, event->name);
    batch->source = probe_source(recorder->probe);
    batch->period = event->attr.sample_period;
    batch->end_ns = end_ns;
    batch->start_ns = MIN(recorder->window_start_ns, end_ns);
    summary_add_batch(&recorder->summary, batch);
    if (batch->samples_taken || batch->stacks->events->len || batch->telemetry->len)
        sink_put(sink, batch);
}

static void set_labels(Batch *batch, GHashTable *labels)
{
    g_hash_table_unref(batch->labels);
    batch->labels = labels;
}

static Batch *take_batch(const Plan *plan, Service *service)
{
    g_autoptr(Window) window = g_steal_pointer(&service->window);
    Batch *batch = window ? window_end(window) : batch_new();
    if (service->stacks) {
        stacks_free(batch->stacks);
        batch->stacks = g_steal_pointer(&service->stacks);
        /* Having been timed, and never waited, differs from not having been timed. */
        if (service->plan.wants >> SLOT_OFF_CPU & 1)
            stacks_event(batch->stacks, EVENT_OFF_CPU);
    }
    batch_set_text(&batch->service, service->name);
    set_labels(batch, g_hash_table_ref(service->labels));
    for (guint i = 0; i < plan->orders->len; i++) {
        const Order *order = plan->orders->pdata[i];
        if (order->job && order_selects(order, service->name, service->labels))
            g_array_append_val(batch->jobs, order->job);
    }
    return batch;
}

static void end_window(Recorder *recorder, Sink *sink, bool keep_waits)
{
    uint64_t end_ns = g_get_real_time() * 1000;
    drain_stacks(recorder, keep_waits);
    g_autoptr(GList) services = services_list(recorder->services);
    for (GList *item = services; item; item = item->next) {
        credit_orders(recorder->plan, item->data);
        g_autoptr(Batch) batch = take_batch(recorder->plan, item->data);
        if (!recorder->telemetry)
            add_losses(recorder, batch);
        send_batch(recorder, sink, batch, end_ns);
    }
    if (recorder->telemetry) {
        g_autoptr(Batch) batch = batch_new();
        set_labels(batch, settings_labels(recorder->settings));
        telemetry_take(recorder->telemetry, batch);
        add_losses(recorder, batch);
        send_batch(recorder, sink, batch, end_ns);
    }
    services_retire(recorder->services);
    file_keeper_retire(recorder->files);
    /* The next window needs the memory of an ordinary one again. */
    if (recorder->steps > MAX_STEPS / 4 || recorder->frames > MAX_FRAMES / 2)
        malloc_trim(0);
    recorder->steps = recorder->frames = 0;
    begin_window(recorder);
    recorder->window_start_ns = end_ns;
}

static void stop(Recorder *recorder, Sink *sink, bool keep_waits)
{
    probe_stop_events(recorder->probe);
    if (!keep_waits)
        probe_time_waits(recorder->probe, 0, NULL);
    probe_read(recorder->probe);
    end_window(recorder, sink, keep_waits);
    g_clear_pointer(&recorder->plan, plan_free);
}

/* Hardware gives records with every sample, so more of them need more samples, as far as the host's limit allows. */
static unsigned branch_boost(const Recorder *recorder, const GPtrArray *orders)
{
    unsigned boost = probe_source(recorder->probe) == SOURCE_HARDWARE ? file_keeper_hunger(recorder->files) : 1;
    for (guint i = 0; i < orders->len; i++) {
        const Order *order = orders->pdata[i];
        while (boost > 1 && order->branches && order->frequency * boost > (unsigned)recorder->settings->max_frequency)
            boost /= 2;
    }
    return boost;
}

bool recorder_needs_orders(const Recorder *recorder)
{
    return branch_boost(recorder, recorder->plan->orders) != recorder->branch_boost;
}

static void share_out_plan(Recorder *recorder)
{
    GroupPlan for_any = plan_for_service(recorder->plan, NULL, NULL);
    probe_plan_first(recorder->probe, for_any);
    if (recorder->runtimes)
        runtimes_switch(recorder->runtimes, for_any.wants >> WANT_FIRST_RUNTIME);
    services_follow_plan(recorder->services, recorder->plan);
}

static void start(Recorder *recorder, GPtrArray *orders, unsigned throttle)
{
    recorder->branch_boost = branch_boost(recorder, orders);
    probe_boost_branches(recorder->probe, recorder->branch_boost);
    recorder->plan = plan_new(recorder->probe, orders, throttle);
    share_out_plan(recorder); /* so that the first sample goes by it */
    plan_start(recorder->plan, recorder->probe, throttle);
    share_out_plan(recorder); /* without what could not be started */
    begin_window(recorder);
    recorder->cpus_deadline = g_get_monotonic_time() + FOLLOW_CPUS_EVERY;
}

void recorder_obey(Recorder *recorder, Sink *sink, GPtrArray *orders, unsigned throttle)
{
    bool times_waits = false;
    for (guint i = 0; i < orders->len; i++)
        times_waits |= ((const Order *)orders->pdata[i])->off_cpu;
    if (times_waits && !recorder->settings->command)
        probe_prepare_for_sleepers(recorder->probe);
    if (recorder->plan)
        stop(recorder, sink, times_waits);
    start(recorder, orders, throttle);
    for (guint i = 0; i < orders->len; i++) {
        Order *order = orders->pdata[i];
        order->began_at = order->began_at ? order->began_at : g_get_monotonic_time();
    }
    if (settings_whole_host(recorder->settings))
        recorder_find_sleepers(recorder);
}

void recorder_find_sleepers(Recorder *recorder)
{
    g_autoptr(GError) error = NULL;
    if (!recorder->plan->times_waits || probe_find_sleepers(recorder->probe, &error))
        return;
    for (guint i = 0; i < recorder->plan->orders->len; i++) {
        Order *order = recorder->plan->orders->pdata[i];
        if (order->off_cpu)
            order_add_problem(order, "%s", error->message);
    }
    log_message("%s", error->message);
}

void recorder_poll(Recorder *recorder, Sink *sink)
{
    probe_read(recorder->probe);
    file_keeper_retry(recorder->files);
    if (recorder->runtimes)
        runtimes_poll(recorder->runtimes);
    gint64 now = g_get_monotonic_time();
    if (recorder->steps > MAX_STEPS || recorder->frames > MAX_FRAMES || file_keeper_is_full(recorder->files) ||
        now >= recorder->window_deadline)
        end_window(recorder, sink, true);
    if (now >= recorder->cpus_deadline) {
        probe_follow_cpus(recorder->probe);
        recorder->cpus_deadline = now + FOLLOW_CPUS_EVERY;
    }
}

int recorder_due_in_ms(const Recorder *recorder)
{
    gint64 due_at = MIN(recorder->window_deadline, recorder->cpus_deadline);
    if (recorder->runtimes)
        due_at = MIN(due_at, runtimes_due_at(recorder->runtimes));
    gint64 left_ms = (due_at - g_get_monotonic_time() + 999) / 1000;
    return (int)CLAMP(left_ms, 0, file_keeper_will_retry(recorder->files) ? RETRY_POLL_MS : POLL_MS);
}

void recorder_finish(Recorder *recorder, Sink *sink)
{
    stop(recorder, sink, false);
    recorder->summary.stack_cost_ns = probe_totals(recorder->probe)->stack_cost_ns;
    summary_print(&recorder->summary);
}

Probe *recorder_probe(Recorder *recorder)
{
    return recorder->probe;
}

FileKeeper *recorder_files(Recorder *recorder)
{
    return recorder->files;
}

json_t *recorder_services(const Recorder *recorder)
{
    json_t *names = json_array();
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) services = services_list(recorder->services);
    for (GList *item = services; item && json_array_size(names) < MAX_LISTED_SERVICES; item = item->next) {
        const Service *service = item->data;
        if (g_hash_table_add(listed, service->name))
            json_array_append_new(names, json_string(service->name));
    }
    return names;
}

uint64_t recorder_kernel_ns(const Recorder *recorder)
{
    return recorder->summary.total_cost_ns + probe_totals(recorder->probe)->stack_cost_ns;
}
