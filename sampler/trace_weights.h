/* How much each range of a look-ahead trace counts. */
#pragma once

#include <bpf_shared.h>
#include <stdint.h>

/* In arbitrary units, since a batch's total is scaled to its CPU time. 0 leaves the range out. */
void trace_weights(const SampleRecord *trace, uint32_t weights[TRACE_MAX_RANGES]);
