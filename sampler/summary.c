#include "sampler/summary.h"

#include <inttypes.h>

#include "base/log.h"

void summary_clear(Summary *summary)
{
    g_clear_pointer(&summary->dropped, g_array_unref);
}

void summary_add_sample(Summary *summary, const SampleRecord *sample)
{
    summary->costed++;
    summary->total_cost_ns += sample->cost_ns;
    summary->by_cost_us[MIN(sample->cost_ns / 1000, SUMMARY_MAX_COST_US)]++;
}

void summary_add_batch(Summary *summary, const Batch *batch)
{
    if (!summary->dropped)
        summary->dropped = tally_new();
    summary->taken += batch->samples_taken;
    for (guint i = 0; i < batch->binaries->len; i++)
        summary->traced += ((const BatchBinary *)batch->binaries->pdata[i])->traced;
    for (guint i = 0; i < batch->dropped->len; i++) {
        const Tally *line = &g_array_index(batch->dropped, Tally, i);
        tally_add(summary->dropped, line->reason, line->count);
    }
}

void summary_print(const Summary *summary)
{
    if (summary->costed == 0) {
        log_message("no samples: the program used too little CPU time; run it longer or raise --frequency");
        return;
    }
    unsigned bound_us = 0;
    for (uint64_t within = 0; within * 1000 < summary->costed * 999;)
        within += summary->by_cost_us[bound_us++];
    log_message(
        "%" PRIu64 " samples, %" PRIu64 " with branch records; each took %.1f us in the kernel, 99.9%% under %u us",
        summary->taken, summary->traced, (double)summary->total_cost_ns / 1e3 / (double)summary->costed, bound_us);
    for (guint i = 0; summary->dropped && i < summary->dropped->len; i++) {
        const Tally *line = &g_array_index(summary->dropped, Tally, i);
        log_message("%" PRIu64 " dropped: %s", line->count, line->reason);
    }
}
