/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counts stacks in a map, and has the programs that take them on a timer and on a counter. */
#include "stacks.h"

#include "interrupted.h"
#include "records.h"

typedef struct {
    u64 cookie; /* of the event that was read */
    struct bpf_perf_event_value value;
} CounterReading;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, SLOTS);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(CounterReading));
} counter_readings SEC(".maps");

/* The program for branch records, when it shares the timer. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u32);
} after_stack SEC(".maps");

static long hash_frame(u64 index, void *context)
{
    StackRecord *record = *(StackRecord **)context;
    record->id = hash_in(record->id, record->frames[wrap(index, WALK_MAX_FRAMES)]);
    return 0;
}

GLOBAL u64 stacks_count(StackRecord *record, u64 value, u64 now_ns)
{
    if (!record)
        return 0;
    record->id = hash_in(hash_in(record->id, record->group ^ record->process), record->slot << 8 | record->end);
    StackRecord *hashed = record;
    repeat(record->kernel_depth, hash_frame, &hashed);
    u64 id = record->id; /* Linux 6.1 wants a key on the stack */
    StackCount *count = bpf_map_lookup_elem(&stack_counts, &id);
    if (!count) {
        StackCount first = {1, value, now_ns};
        if (bpf_map_update_elem(&stack_counts, &id, &first, BPF_NOEXIST) == 0) {
            if (records_send(record, offsetof(StackRecord, frames) + record->depth * sizeof(u64), sizeof *record))
                return now_ns;
            bpf_map_delete_elem(&stack_counts, &id);
        }
        count = bpf_map_lookup_elem(&stack_counts, &id);
    }
    if (!count) {
        __sync_fetch_and_add(&totals.stacks_lost[wrap(record->slot, SLOTS)], 1);
        return 0;
    }
    __sync_fetch_and_add(&count->samples, 1);
    __sync_fetch_and_add(&count->value, value);
    return count->born_ns;
}

INLINE bool interrupted_kernel(struct bpf_perf_event_data *ctx)
{
    return (*(volatile u64 *)&ctx->regs.cs & 3) == 0;
}

SEC("perf_event")
int stack_on_timer(struct bpf_perf_event_data *ctx)
{
    StackScratch *own = scratch_for(FOR_EVENTS);
    bool in_kernel = interrupted_kernel(ctx);
    if (own && stacks_admit(own, bpf_get_current_task_btf(), SLOT_CPU) && one_in(own->admission.plan.stack_divisor))
        stacks_take(ctx, own, SLOT_CPU, in_kernel, controls.stack_period_ns * own->admission.plan.stack_divisor);
    if (!in_kernel)
        bpf_tail_call(ctx, &after_stack, 0);
    return 0;
}

/* A sample stands for all that its CPU has counted since the last. The cookie's low bits are the slot. */
SEC("perf_event")
int stack_on_counter(struct bpf_perf_event_data *ctx)
{
    StackScratch *own = scratch_for(FOR_EVENTS);
    CounterReading now = {.cookie = bpf_get_attach_cookie(ctx)};
    u32 slot = wrap(now.cookie, SLOTS);
    CounterReading *last = bpf_map_lookup_elem(&counter_readings, &slot);
    if (!own || !last || bpf_perf_prog_read_value(ctx, &now.value, sizeof now.value))
        return 0;
    if (last->cookie != now.cookie)
        *last = (CounterReading){0};
    u64 events =
        scale_for_multiplexing(now.value.counter - last->value.counter, now.value.enabled - last->value.enabled,
                               now.value.running - last->value.running);
    *last = now;
    if (events && stacks_admit(own, bpf_get_current_task_btf(), slot))
        stacks_take(ctx, own, slot, interrupted_kernel(ctx), events);
    return 0;
}
