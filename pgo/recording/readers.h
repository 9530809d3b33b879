/* One reader for each kind of file. Each detects its kind from the first bytes. */
#pragma once

#include "pgo/recording/input.h"
#include "pgo/recording/replay.h"

/* The CPU time of a sample whose recording does not say: perf takes 4,000 a second unless told otherwise. */
enum { DEFAULT_SAMPLE_NS = 250000 };

bool perf_data_detect(Cursor start);
bool perf_data_read(Input *input, Replay *replay, GError **error);

/* Takes whatever text the others do not. */
void perf_script_read(Input *input, Replay *replay);

bool counts_text_detect(Cursor start);
Batch *counts_text_read(Input *input, const RecordingOptions *options, GError **error);

/* Tells the user that what follows is lost, and why. */
void recording_warn_cut(const Input *input, const char *cause);
