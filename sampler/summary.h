/* The figures that the sampler prints when it ends. */
#pragma once

#include <bpf_shared.h>

#include "wire/batch.h"

enum { SUMMARY_MAX_COST_US = 1000 };

/* Starts as zeros. */
typedef struct {
    uint64_t taken, traced;
    GArray *dropped;                            /* Tally */
    uint64_t stacks, stacks_by_end[STACK_ENDS]; /* in samples */
    uint64_t stack_cost_ns;
    uint64_t costed, total_cost_ns;
    uint64_t by_cost_us[SUMMARY_MAX_COST_US + 1];
} Summary;

void summary_clear(Summary *summary);
void summary_add_sample(Summary *summary, const SampleRecord *sample);
void summary_add_batch(Summary *summary, const Batch *batch);
void summary_print(const Summary *summary);
