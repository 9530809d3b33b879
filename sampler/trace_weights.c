#include "sampler/trace_weights.h"

#include <glib.h>

/* Times, in instructions of well-flowing code. They were fitted to callgrind's counts (`./dev bench overlap`), and
 * halving or doubling one of them moves the result by about a point. */
enum {
    TIME_PER_LINE = 24,
    TIME_PER_MISPREDICTION = 90,
    /* A little below a typical whole trace, so that one that was cut short does not count for more. */
    LEAST_TIME = 3400,
    WEIGHT_TIMES_TIME = 1 << 17,
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash + value) * 0x9e3779b97f4a7c15;
}

/* Guesses that each range ends as it did when it last came after the same two. */
static unsigned count_mispredictions(TraceWeigher *weigher, const SampleRecord *trace)
{
    unsigned wrong = 0;
    for (unsigned i = 3; i + 1 < trace->count; i++) {
        const TraceRange *range = &trace->ranges[i];
        uint64_t history = mix(mix(mix(0, range[0].first), range[-1].first), range[-2].first);
        uint16_t *known = &weigher->outcomes[history >> (64 - PREDICTOR_BITS)];
        uint16_t outcome = mix(mix(0, range->last), range[1].first) >> 48 | 1;
        wrong += *known && *known != outcome;
        *known = outcome;
    }
    return wrong;
}

uint32_t trace_weight(TraceWeigher *weigher, const SampleRecord *trace)
{
    uint32_t time = trace->instructions + trace->lines * TIME_PER_LINE +
                    count_mispredictions(weigher, trace) * TIME_PER_MISPREDICTION;
    return (WEIGHT_TIMES_TIME + time / 2) / MAX(time, LEAST_TIME);
}
