#include "sampler/stack_counts.h"

#include <bpf/bpf.h>
#include <string.h>

enum { DRAIN_AT_STACKS = MAX_COUNTED_STACKS / 4, DRAIN_AT_BYTES = 4 << 20, WAITER_MASK = (1 << WAITER_BITS) - 1 };

typedef struct {
    uint64_t samples, waited; /* as far as they were collected; waited is shifted as in the map */
    uint64_t record[];        /* a StackRecord, cut after its frames */
} KnownStack;

struct StackCounts {
    int map;
    GHashTable *known; /* id to KnownStack */
    size_t new_stacks, new_bytes;
};

StackCounts *stack_counts_new(int map)
{
    StackCounts *counts = g_new0(StackCounts, 1);
    counts->map = map;
    counts->known = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return counts;
}

void stack_counts_free(StackCounts *counts)
{
    if (!counts)
        return;
    g_hash_table_unref(counts->known);
    g_free(counts);
}

void stack_counts_add(StackCounts *counts, const StackRecord *record, size_t size)
{
    KnownStack *known = g_malloc0(sizeof(KnownStack) + size);
    memcpy(known->record, record, size);
    g_hash_table_replace(counts->known, (char *)known->record + offsetof(StackRecord, id), known);
    counts->new_stacks++;
    counts->new_bytes += size;
}

bool stack_counts_is_full(const StackCounts *counts)
{
    return counts->new_stacks > DRAIN_AT_STACKS || counts->new_bytes > DRAIN_AT_BYTES;
}

/* Counts those still waiting as if they woke at now_us. */
static uint64_t newly_waited_ns(KnownStack *known, uint64_t value, uint64_t now_us)
{
    uint64_t waiters = value & WAITER_MASK, waited = value - waiters + (waiters * now_us << WAITER_BITS);
    if ((int64_t)(waited - known->waited) < 0)
        return 0;
    uint64_t gained_us = (waited - known->waited) >> WAITER_BITS;
    known->waited = waited;
    return gained_us * 1000;
}

void stack_counts_drain(StackCounts *counts, bool keep_waits, StackVisitor *visit, void *data)
{
    GHashTableIter iter;
    gpointer id, entry;
    for (g_hash_table_iter_init(&iter, counts->known); g_hash_table_iter_next(&iter, &id, &entry);) {
        KnownStack *known = entry;
        const StackRecord *record = (const StackRecord *)known->record;
        bool is_wait = record->slot == SLOT_OFF_CPU;
        uint64_t now_us = is_wait ? g_get_monotonic_time() : 0;
        StackCount count;
        bool stays =
            is_wait && keep_waits && bpf_map_lookup_elem(counts->map, id, &count) == 0 && count.value & WAITER_MASK;
        if (stays || bpf_map_lookup_and_delete_elem(counts->map, id, &count) == 0) {
            visit(record, count.samples - known->samples,
                  is_wait ? newly_waited_ns(known, count.value, now_us) : count.value, data);
            known->samples = count.samples;
        }
        if (!stays)
            g_hash_table_iter_remove(&iter);
    }
    counts->new_stacks = counts->new_bytes = 0;
}
