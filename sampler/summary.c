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

static void add_dropped(Summary *summary, const GArray *dropped)
{
    if (!summary->dropped)
        summary->dropped = tally_new();
    for (guint i = 0; i < dropped->len; i++) {
        const Tally *line = &g_array_index(dropped, Tally, i);
        tally_add(summary->dropped, line->reason, line->count);
    }
}

void summary_add_batch(Summary *summary, const Batch *batch)
{
    summary->taken += batch->samples_taken;
    for (guint i = 0; i < batch->binaries->len; i++)
        summary->traced += ((const BatchBinary *)batch->binaries->pdata[i])->traced;
    add_dropped(summary, batch->dropped);
    for (guint i = 0; i < batch->stacks->events->len; i++) {
        const EventStacks *event = batch->stacks->events->pdata[i];
        add_dropped(summary, event->dropped);
        for (guint n = 0; n < event->stacks->len; n++) {
            const Stack *stack = &g_array_index(event->stacks, Stack, n);
            summary->stacks += stack->samples;
            summary->stacks_by_end[stack->end] += stack->samples;
        }
    }
}

static void print_stacks(const Summary *summary)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int end = 0; end < STACK_ENDS; end++) {
        if (summary->stacks_by_end[end])
            g_string_append_printf(text, "%s %" PRIu64 " %s", text->len ? "," : "", summary->stacks_by_end[end],
                                   stack_end_name(end));
    }
    log_message("%" PRIu64 " stacks:%s; each took %.1f us in the kernel", summary->stacks, text->str,
                (double)summary->stack_cost_ns / 1e3 / (double)summary->stacks);
}

static void print_samples(const Summary *summary)
{
    unsigned bound_us = 0;
    for (uint64_t within = 0; within * 1000 < summary->costed * 999;)
        within += summary->by_cost_us[bound_us++];
    log_message(
        "%" PRIu64 " samples, %" PRIu64 " with branch records; each took %.1f us in the kernel, 99.9%% under %u us",
        summary->taken, summary->traced, (double)summary->total_cost_ns / 1e3 / (double)summary->costed, bound_us);
}

void summary_print(const Summary *summary)
{
    if (summary->costed == 0 && summary->stacks == 0) {
        log_message("no samples: the program used too little CPU time; run it longer or raise --frequency");
        return;
    }
    if (summary->costed)
        print_samples(summary);
    if (summary->stacks)
        print_stacks(summary);
    for (guint i = 0; summary->dropped && i < summary->dropped->len; i++) {
        const Tally *line = &g_array_index(summary->dropped, Tally, i);
        log_message("%" PRIu64 " dropped: %s", line->count, line->reason);
    }
}
