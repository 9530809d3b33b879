/* Sums the samples of one time window by file and offset, and turns the sums into a batch when the window ends. */
#pragma once

#include <bpf_shared.h>

#include "sampler/code_files.h"
#include "sampler/trace_weights.h"
#include "wire/batch.h"

typedef struct Window Window;

/* Borrows files, of which none may be closed while the window lasts, and weigher. */
Window *window_new(SampleSource source, CodeFiles *files, TraceWeigher *weigher);
void window_free(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_free)

void window_add_sample(Window *window, const SampleRecord *sample);
/* How many distinct sums it holds. */
size_t window_size(const Window *window);

/* Makes a new batch of the sums, and sets its source and samples. Only window_free may follow. */
Batch *window_end(Window *window);
