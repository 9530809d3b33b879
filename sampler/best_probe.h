/* Chooses the source of samples. */
#pragma once

#include "sampler/probe.h"
#include "sampler/settings.h"

/* Loads the best source that the settings allow and that works here, and says which it is, and why it is no better. */
Probe *best_probe_new(const Settings *settings, bool stacks, RecordListener *on_record, void *data, GError **error);
