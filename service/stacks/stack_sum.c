#include "service/stacks/stack_sum.h"

#include "service/stacks/events.h"

/* The root of a stack that does not reach its thread's, which keeps such stacks from passing for whole ones. */
#define INCOMPLETE_NAME "[incomplete]"
/* Stands for the calls that pruning has taken from below a frame. */
#define RARE_NAME "[rare]"

enum { NS_PER_S = 1000000000 };

StackSum *stack_sum_new(void)
{
    StackSum *sum = g_new0(StackSum, 1);
    sum->frames = stacks_new();
    tree_init(&sum->tree);
    sum->samples = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    return sum;
}

void stack_sum_free(StackSum *sum)
{
    if (!sum)
        return;
    stacks_free(sum->frames);
    tree_clear(&sum->tree);
    g_array_unref(sum->samples);
    g_free(sum);
}

void stack_span_add(StackSpan *span, StackSpan other)
{
    weight_add(&span->dropped, other.dropped);
    if (!other.samples)
        return;
    span->start_s = span->samples ? MIN(span->start_s, other.start_s) : other.start_s;
    span->end_s = MAX(span->end_s, other.end_s);
    weight_add(&span->samples, other.samples);
}

/* Finds the sum's numbers for the frames of other Stacks, as they are needed. */
typedef struct {
    Stacks *to;
    const Stacks *from;
    uint32_t *modules, *frames; /* one more than the number in to; 0 until it is known */
} Translation;

static Translation translation_new(Stacks *to, const Stacks *from)
{
    return (Translation){to, from, g_new0(uint32_t, from->modules->len), g_new0(uint32_t, from->frames->len)};
}

static void translation_clear(Translation *translation)
{
    g_free(translation->modules);
    g_free(translation->frames);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Translation, translation_clear)

static uint32_t translate(Translation *translation, uint32_t number)
{
    uint32_t *known = &translation->frames[number];
    const StackFrame *frame = translation->from->frames->pdata[number];
    if (!*known && frame->name) {
        *known = 1 + stacks_named_frame(translation->to, frame->kind, frame->name);
    } else if (!*known) {
        const StackModule *module = &g_array_index(translation->from->modules, StackModule, frame->module);
        if (!translation->modules[frame->module])
            translation->modules[frame->module] = 1 + stacks_module(translation->to, &module->id, module->path);
        *known = 1 + stacks_native_frame(translation->to, translation->modules[frame->module] - 1, frame->address);
    }
    return *known - 1;
}

static bool passes_through(const Stacks *stacks, const uint32_t *frames, uint32_t depth, const BuildId *build)
{
    for (uint32_t i = 0; i < depth; i++) {
        const StackFrame *frame = stacks->frames->pdata[frames[i]];
        if (!frame->name && build_id_equal(&g_array_index(stacks->modules, StackModule, frame->module).id, build))
            return true;
    }
    return false;
}

static uint32_t named_child(StackSum *sum, uint32_t parent, const char *name)
{
    return tree_child(&sum->tree, parent, stacks_named_frame(sum->frames, FRAME_NAMED, name));
}

uint32_t stack_sum_root(StackSum *sum, const StackChoice *choice)
{
    return choice->group ? named_child(sum, TREE_ROOT, choice->group) : TREE_ROOT;
}

void stack_sum_count(StackSum *sum, uint32_t node, uint64_t weight, uint64_t samples)
{
    if (node >= sum->samples->len)
        g_array_set_size(sum->samples, 2 * node + 1);
    weight_add(&tree_node(&sum->tree, node)->weight[SIDE_SELECTED], weight);
    weight_add(&g_array_index(sum->samples, uint64_t, node), samples);
}

/* Returns the samples that it added. */
static uint64_t add_event(StackSum *sum, const Batch *batch, const EventStacks *event, const StackChoice *choice)
{
    g_auto(Translation) translation = translation_new(sum->frames, batch->stacks);
    /* Stacks come sorted from the root, so most of a path is the previous stack's. */
    uint32_t path[STACK_MAX_DEPTH + 1], known_depth = 0;
    const uint32_t *previous = NULL;
    uint32_t whole = stack_sum_root(sum, choice), incomplete = TREE_ROOT;
    uint64_t samples = 0;
    for (guint i = 0; i < event->stacks->len; i++) {
        const Stack *stack = &g_array_index(event->stacks, Stack, i);
        const uint32_t *frames = stack_frames(event, stack), *root = frames + stack->depth - 1;
        if (!stack->value || (choice->build && !passes_through(batch->stacks, frames, stack->depth, choice->build)))
            continue;
        if (stack->end != STACK_COMPLETE && incomplete == TREE_ROOT)
            incomplete = named_child(sum, whole, INCOMPLETE_NAME);
        uint32_t start = stack->end == STACK_COMPLETE ? whole : incomplete, level = 0;
        while (level < MIN(known_depth, stack->depth) && path[0] == start && *(root - level) == *(previous - level))
            level++;
        for (path[0] = start; level < stack->depth; level++)
            path[level + 1] = tree_child(&sum->tree, path[level], translate(&translation, *(root - level)));
        previous = root;
        known_depth = stack->depth;
        stack_sum_count(sum, path[level], stack->value, MAX(stack->samples, 1));
        weight_add(&samples, MAX(stack->samples, 1));
    }
    return samples;
}

void stack_sum_add_batch(StackSum *sum, const Batch *batch, const char *event, const StackChoice *choice)
{
    for (guint i = 0; i < batch->stacks->events->len; i++) {
        const EventStacks *recorded = batch->stacks->events->pdata[i];
        if (event_includes(event, recorded))
            stack_span_add(&sum->spans[SIDE_SELECTED],
                           (StackSpan){add_event(sum, batch, recorded, choice), tally_total(recorded->dropped),
                                       (int64_t)(MIN(batch->start_ns, INT64_MAX) / NS_PER_S),
                                       (int64_t)(MIN(batch->end_ns, INT64_MAX) / NS_PER_S)});
    }
}

static void add_tree(StackSum *sum, Side side, const StackSum *other)
{
    g_auto(Translation) translation = translation_new(sum->frames, other->frames);
    g_autofree uint32_t *nodes = g_new0(uint32_t, other->tree.nodes->len);
    for (uint32_t i = TREE_ROOT + 1; i < other->tree.nodes->len; i++) {
        const TreeNode *node = tree_node(&other->tree, i);
        nodes[i] = tree_child(&sum->tree, nodes[node->parent], translate(&translation, node->label));
        if (side == SIDE_SELECTED)
            stack_sum_count(sum, nodes[i], node->weight[SIDE_SELECTED], stack_sum_samples(other, i));
        else
            weight_add(&tree_node(&sum->tree, nodes[i])->weight[side], node->weight[SIDE_SELECTED]);
    }
}

static void swap_trees(StackSum *a, StackSum *b)
{
    StackSum was_a = *a;
    a->frames = b->frames, a->tree = b->tree, a->samples = b->samples;
    b->frames = was_a.frames, b->tree = was_a.tree, b->samples = was_a.samples;
}

void stack_sum_absorb(StackSum *sum, Side side, StackSum *other)
{
    if (side == SIDE_SELECTED && sum->tree.nodes->len == TREE_ROOT + 1)
        swap_trees(sum, other);
    else
        add_tree(sum, side, other);
    stack_span_add(&sum->spans[side], other->spans[SIDE_SELECTED]);
    stack_sum_free(other);
}

/* For each node, the weight of the stacks that pass through it. */
static uint64_t *total_weights(const Tree *tree)
{
    uint64_t *totals = g_new0(uint64_t, tree->nodes->len);
    for (uint32_t i = tree->nodes->len; i-- > TREE_ROOT + 1;) {
        weight_add(&totals[i], tree_node(tree, i)->weight[SIDE_SELECTED]);
        weight_add(&totals[tree_node(tree, i)->parent], totals[i]);
    }
    return totals;
}

/* The least weight that no more than that many exceed. */
static uint64_t find_threshold(const uint64_t *weights, uint32_t length, uint32_t most)
{
    uint64_t low = 0, high = weights[TREE_ROOT];
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint32_t heavier = 0;
        for (uint32_t i = 0; i < length; i++)
            heavier += weights[i] > middle;
        if (heavier > most)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void stack_sum_prune(StackSum *sum, uint32_t most_nodes)
{
    uint32_t length = sum->tree.nodes->len;
    if (length <= most_nodes)
        return;
    g_autofree uint64_t *totals = total_weights(&sum->tree);
    /* Each node that stays may gain one for its rare calls. */
    uint64_t threshold = find_threshold(totals, length, most_nodes / 2);
    g_autoptr(StackSum) pruned = stack_sum_new();
    g_auto(Translation) translation = translation_new(pruned->frames, sum->frames);
    uint32_t rare = stacks_named_frame(pruned->frames, FRAME_NAMED, RARE_NAME);
    g_autofree uint32_t *nodes = g_new0(uint32_t, length);
    for (uint32_t i = TREE_ROOT + 1; i < length; i++) {
        const TreeNode *node = tree_node(&sum->tree, i);
        if (totals[i] > threshold)
            nodes[i] = tree_child(&pruned->tree, nodes[node->parent], translate(&translation, node->label));
        else if (totals[node->parent] > threshold || node->parent == TREE_ROOT)
            nodes[i] = tree_child(&pruned->tree, nodes[node->parent], rare);
        else
            nodes[i] = nodes[node->parent];
        stack_sum_count(pruned, nodes[i], node->weight[SIDE_SELECTED], stack_sum_samples(sum, i));
    }
    swap_trees(sum, pruned);
}
