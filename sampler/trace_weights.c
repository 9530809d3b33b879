#include "sampler/trace_weights.h"

void trace_weights(const SampleRecord *trace, uint32_t weights[TRACE_MAX_RANGES])
{
    for (unsigned i = 0; i < trace->count; i++)
        weights[i] = i > 0;
}
