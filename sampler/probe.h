/* The BPF programs, loaded and attached to their events. Freeing it leaves nothing in the kernel. */
#pragma once

#include <bpf_shared.h>

#include "sampler/events.h"
#include "sampler/runtimes/runtimes.h"
#include "sampler/unwind/store.h"
#include "wire/batch.h"

/* Gets any of shared.h's records. */
typedef void RecordListener(const void *record, size_t size, void *data);

typedef struct {
    SampleSource source;
    bool stacks;          /* whether it will be asked for any kind */
    bool waits, counters; /* and for these kinds, each of which takes as long again to load */
    bool whole_host;
    const char *cgroup; /* limits a whole host; or NULL */
    RecordListener *on_record;
    void *data;
} ProbeOptions;

typedef struct Probe Probe;

/* Fails if this machine cannot use that source. Samples nothing until it is started. */
Probe *probe_new(const ProbeOptions *options, GError **error);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

/* Samples a process's threads, and the processes that it starts from now on.
 * With only_children, it samples just the programs that those go on to run. */
bool probe_follow(Probe *probe, int pidfd, bool only_children, GError **error);

/* Starts the timer or the branch event, or both; a period of 0 asks for none. Where they share the timer, the periods
 * must be equal. */
bool probe_start_clocks(Probe *probe, uint64_t stack_period_ns, uint64_t branch_period_ns, GError **error);
bool probe_start_counter(Probe *probe, const char *name, unsigned slot, unsigned frequency, GError **error);
/* From their next start, hardware samples come that many times as often, and only hungry builds keep all records. */
void probe_boost_branches(Probe *probe, unsigned factor);
/* Stops all that those two started. The samples already taken can still be read. */
void probe_stop_events(Probe *probe);
/* Times one in so many waits, or with 0 none. */
bool probe_time_waits(Probe *probe, unsigned divisor, GError **error);
/* Loads what the next call needs. That takes a while, in which no record is read and so no unwind table loaded: it is
 * best done before the events start. A failure is left for the next call to meet and report. */
void probe_prepare_for_sleepers(Probe *probe);
/* Times the present waits of the threads that have not been seen to leave a CPU. It reads records as it goes. */
bool probe_find_sleepers(Probe *probe, GError **error);
/* To be called every few seconds. */
void probe_follow_cpus(Probe *probe);
/* How many were online then. */
long probe_cpus(const Probe *probe);

SampleSource probe_source(const Probe *probe);
/* What gives the SampleRecords. */
const Event *probe_event(const Probe *probe);
const Totals *probe_totals(const Probe *probe);
/* These three need the stacks option. */
RuntimeMaps probe_runtime_maps(const Probe *probe);
UnwindMaps probe_unwind_maps(const Probe *probe);
int probe_stack_map(const Probe *probe);

/* Readable when records should be read soon. They must also be read every second. */
int probe_fd(const Probe *probe);
/* Hands the waiting records to the listener. */
void probe_read(Probe *probe);

/* For groups that have no plan of their own yet, and so for group 0. */
void probe_plan_first(Probe *probe, GroupPlan plan);
void probe_plan_group(Probe *probe, uint64_t group, GroupPlan plan);
/* How many samples a trace from that file is to speak for. */
void probe_set_trace_interval(Probe *probe, uint32_t file, uint32_t interval);
/* Each is to be announced again if it is sampled again. */
void probe_forget_file(Probe *probe, const FileKey *key);
void probe_forget_group(Probe *probe, uint64_t group);
