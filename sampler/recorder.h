/* Joins the probe to the sink: records in, batches out. */
#pragma once

#include "sampler/probe.h"
#include "sampler/settings.h"
#include "sampler/sink.h"

typedef struct Recorder Recorder;

/* Uses the best source of samples that works here, and says which. Borrows settings. */
Recorder *recorder_new(const Settings *settings, GError **error);
void recorder_free(Recorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recorder, recorder_free)

Probe *recorder_probe(Recorder *recorder);
/* Reads what the probe has, and sends a batch if one is due. */
void recorder_poll(Recorder *recorder, Sink *sink);
/* Stops sampling, sends the rest and prints the summary. */
void recorder_finish(Recorder *recorder, Sink *sink);
