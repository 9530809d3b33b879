/* Joins the probe to the sink: records in, batches out. */
#pragma once

#include "sampler/file_keeper.h"
#include "sampler/order.h"
#include "sampler/sink.h"

typedef struct Recorder Recorder;

/* Uses the best source of samples that works here, and says which. Borrows settings. With no stacks, no order may ask
 * for any kind. */
Recorder *recorder_new(const Settings *settings, bool stacks, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

/* Ends the window, and samples by these orders from now on, with every rate divided by throttle. They must last until
 * the next call, or recorder_finish. */
void recorder_obey(Recorder *recorder, Sink *sink, GPtrArray *orders, unsigned throttle);
/* To be called once the probe follows a running process. A whole host needs no call. */
void recorder_find_sleepers(Recorder *recorder);
/* Whether the server's appetite calls for another rate of hardware branch records, which recorder_obey will set. */
bool recorder_needs_orders(const Recorder *recorder);
/* Reads what the probe has, and sends batches if they are due. To be called when recorder_due_in_ms says, and whenever
 * the probe is readable. */
void recorder_poll(Recorder *recorder, Sink *sink);
int recorder_due_in_ms(const Recorder *recorder);
/* Brings each order's count of samples up to date. */
void recorder_count_progress(Recorder *recorder);
/* Stops sampling, sends the rest and prints the summary. */
void recorder_finish(Recorder *recorder, Sink *sink);

Probe *recorder_probe(Recorder *recorder);
FileKeeper *recorder_files(Recorder *recorder);
/* A JSON array of the names of the services that were lately sampled. */
json_t *recorder_services(const Recorder *recorder);
/* The CPU time that the kernel programs have taken. */
uint64_t recorder_kernel_ns(const Recorder *recorder);
