/* Stacks added up, still as builds and addresses, so that a sum stays right when debug info arrives. Sums of any
 * batches, hosts or hours can be added to each other. */
#pragma once

#include "service/stacks/tree.h"
#include "storage/stacks.h"
#include "wire/batch.h"

typedef struct {
    uint64_t samples;
    uint64_t dropped;       /* further samples of the same batches, which gave no stack */
    int64_t start_s, end_s; /* of the batches; 0 if there are none */
} StackSpan;

typedef struct {
    Stacks *frames; /* only its modules and frames are used */
    Tree tree;      /* its labels index those frames */
    StackSpan spans[SIDES];
} StackSum;

StackSum *stack_sum_new(void);
void stack_sum_free(StackSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackSum, stack_sum_free)

typedef struct {
    const char *event;
    const char *group_key; /* service, host or a label, whose value becomes each stack's root; or NULL */
    const BuildId *build;  /* only the stacks that pass through it; or NULL */
} StackChoice;

/* Adds to the selected side. */
void stack_sum_add_batch(StackSum *sum, const Batch *batch, const StackChoice *choice);
/* Adds the selected side of other to that side of sum. */
void stack_sum_add(StackSum *sum, Side side, const StackSum *other);

/* Stores the selected side. */
GBytes *stack_sum_encode(const StackSum *sum, const StackMark *mark);

/* A stored sum, checked but not yet added to anything. */
typedef struct StoredStacks StoredStacks;

/* NULL if the bytes are damaged. */
StoredStacks *stored_stacks_open(GBytes *bytes, StackMark *mark);
void stored_stacks_free(StoredStacks *stored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredStacks, stored_stacks_free)
void stack_sum_add_stored(StackSum *sum, Side side, const StoredStacks *stored);
