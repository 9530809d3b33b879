/* The sampler's side of the kernel's map of stacks: it keeps each stack's frames, and collects its counts. */
#pragma once

#include <bpf_shared.h>
#include <stdint.h>

#include "base/error.h"

typedef struct StackCounts StackCounts;

/* Borrows the map's descriptor. */
StackCounts *stack_counts_new(int map);
void stack_counts_free(StackCounts *counts);

void stack_counts_add(StackCounts *counts, const StackRecord *record, size_t size);
/* Whether it should be drained now, before the map fills. */
bool stack_counts_is_full(const StackCounts *counts);

/* Gets what a stack has gained. value is in nanoseconds or events. The record has only depth frames. */
typedef void StackVisitor(const StackRecord *record, uint64_t samples, uint64_t value, void *data);
/* Visits every stack and empties the map. With keep_waits, the stacks that threads are still waiting in stay, and are
 * given the time so far. */
void stack_counts_drain(StackCounts *counts, bool keep_waits, StackVisitor *visit, void *data);
