/* The BPF programs, loaded and attached to their events. Freeing it leaves nothing in the kernel. */
#pragma once

#include <bpf_shared.h>

#include "sampler/events.h"
#include "wire/batch.h"

typedef struct {
    void (*on_file)(const FileRecord *record, void *data);
    void (*on_sample)(const SampleRecord *record, void *data);
    void *data;
} ProbeListener;

typedef struct Probe Probe;

/* Fails if this machine cannot use that source. Samples nothing until it is given a process to follow. */
Probe *probe_new(SampleSource source, unsigned frequency, ProbeListener listener, GError **error);
void probe_free(Probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)

SampleSource probe_source(const Probe *probe);
const Event *probe_event(const Probe *probe);

/* Samples a process's threads, and the processes that it starts from now on.
 * With only_children, it samples just the programs that those go on to run. */
bool probe_follow(Probe *probe, int pidfd, bool only_children, GError **error);

/* Readable when records should be read soon. They must also be read a few times a second. */
int probe_fd(const Probe *probe);
/* Hands the waiting records to the listener. */
void probe_read(Probe *probe);
/* Takes no more samples. Those already taken can still be read. */
void probe_stop(Probe *probe);
/* The samples lost to a full ring buffer since the last call. */
uint64_t probe_take_lost(Probe *probe);
/* The file is to be announced again if it is sampled again. */
void probe_forget_file(Probe *probe, const FileKey *key);
