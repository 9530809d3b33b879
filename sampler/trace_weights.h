/* Timer samples start in proportion to time, while a profile wants execution counts: slow code is sampled more often
 * for each time that it runs. So a trace is weighted by the inverse of the time that the CPU would need for it. */
#pragma once

#include <bpf_shared.h>
#include <stdint.h>

enum { PREDICTOR_BITS = 18 };

/* Learns which branches are hard to predict. Starts as zeros. */
typedef struct {
    uint16_t outcomes[1 << PREDICTOR_BITS];
} TraceWeigher;

/* In arbitrary units, since a batch's total is scaled to its CPU time. */
uint32_t trace_weight(TraceWeigher *weigher, const SampleRecord *trace);
