/* Stacks added up, still as builds and addresses, so that a sum stays right when debug info arrives. Sums of any
 * batches, hosts or hours can be added to each other. */
#pragma once

#include "service/stacks/path_index.h"
#include "service/stacks/tree.h"
#include "wire/batch.h"

typedef struct {
    uint64_t samples;
    uint64_t dropped;       /* further samples of the same batches, which gave no stack */
    int64_t start_s, end_s; /* of the batches; 0 if there are none */
} StackSpan;

void stack_span_add(StackSpan *span, StackSpan other);

typedef struct {
    Stacks *frames; /* only its modules and frames are used */
    Tree tree;      /* its labels index those frames; nodes are found by paths, and not by tree_child */
    PathIndex paths;
    GArray *samples; /* behind stack_sum_samples */
    StackSpan spans[SIDES];
} StackSum;

StackSum *stack_sum_new(void);
void stack_sum_free(StackSum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackSum, stack_sum_free)

typedef struct {
    const char *group;    /* a name to root each stack in; or NULL */
    const BuildId *build; /* only the stacks that pass through it; or NULL */
} StackChoice;

/* Adds a batch from batch_decode_as_trees to the selected side. */
void stack_sum_add_batch(StackSum *sum, const Batch *batch, const char *event, const StackChoice *choice);
/* Adds the selected side of other to that side of sum. Takes other and frees it. */
void stack_sum_absorb(StackSum *sum, Side side, StackSum *other);

/* Brings a sum that has only a selected side down to that many nodes. The heaviest call paths stay, and the weight of
 * the others goes to a frame "[rare]" below their nearest caller that stays, so every remaining total is unchanged. */
void stack_sum_prune(StackSum *sum, uint32_t most_nodes);

/* The stacks that end at one call. */
typedef struct {
    uint32_t call;
    uint64_t weight, samples;
} PathEnd;

typedef struct {
    const Stacks *frames;
    const StackCall *calls;
    const PathEnd *ends;
    size_t call_count, end_count;
} Paths;

/* Adds to the selected side, but not to its span. Returns the samples that were chosen. */
uint64_t stack_sum_add_paths(StackSum *sum, const Paths *paths, const StackChoice *choice);

/* Of the selected side's stacks that end at a node. */
static inline uint64_t stack_sum_samples(const StackSum *sum, uint32_t node)
{
    return node < sum->samples->len ? g_array_index(sum->samples, uint64_t, node) : 0;
}
