#include "service/stacks/stack_sum.h"

#include "service/stacks/events.h"

/* The root of a stack that does not reach its thread's, which keeps such stacks from passing for whole ones. */
#define INCOMPLETE_NAME "[incomplete]"
/* Stands for the calls that pruning has taken from below a frame. */
#define RARE_NAME "[rare]"

enum { NS_PER_S = 1000000000, PREFETCH_DISTANCE = 64 };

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
    path_index_clear(&sum->paths);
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

/* A node, with the hash of its path. */
typedef struct {
    uint32_t node;
    uint64_t hash;
} Root;

static PathSlot add_node(StackSum *sum, uint64_t hash, uint32_t parent, uint32_t label)
{
    g_array_append_vals(sum->tree.nodes, &(TreeNode){.parent = parent, .label = label}, 1);
    return (PathSlot){hash, sum->tree.nodes->len - 1};
}

/* parent itself if name is NULL. */
static Root named_root(StackSum *sum, Root parent, const char *name)
{
    if (!name)
        return parent;
    uint64_t hash = path_hash_extend(parent.hash, path_hash_of_name(FRAME_NAMED, name));
    path_index_reserve(&sum->paths, sum->tree.nodes->len + 1);
    PathSlot *slot = path_index_find(&sum->paths, hash);
    if (!slot->node)
        *slot = add_node(sum, hash, parent.node, stacks_named_frame(sum->frames, FRAME_NAMED, name));
    return (Root){slot->node, hash};
}

/* For each call, whether its path has a frame in the build. */
static bool *find_passages(const Paths *paths, const BuildId *build)
{
    bool *passes = g_new0(bool, paths->call_count);
    for (size_t i = 1; i < paths->call_count; i++) {
        const StackFrame *frame = paths->frames->frames->pdata[paths->calls[i].frame];
        passes[i] = passes[paths->calls[i].caller] ||
                    (!frame->name &&
                     build_id_equal(&g_array_index(paths->frames->modules, StackModule, frame->module).id, build));
    }
    return passes;
}

/* nodes is not 0 for the calls that are wanted. Sets it to the sum's node for them and their callers. */
static void find_nodes(StackSum *sum, Root root, const Paths *paths, uint32_t *nodes)
{
    const StackCall *calls = paths->calls;
    size_t wanted = 0;
    for (size_t i = paths->call_count; i-- > 1;) {
        nodes[calls[i].caller] |= nodes[i];
        wanted += nodes[i];
    }
    g_autofree uint64_t *frame_hashes = path_hashes_of_frames(paths->frames);
    g_autofree uint64_t *hashes = g_new(uint64_t, paths->call_count);
    hashes[0] = root.hash;
    for (size_t i = 1; i < paths->call_count; i++)
        hashes[i] = path_hash_extend(hashes[calls[i].caller], frame_hashes[calls[i].frame]);

    g_auto(Translation) translation = translation_new(sum->frames, paths->frames);
    path_index_reserve(&sum->paths, sum->tree.nodes->len + wanted);
    nodes[0] = root.node;
    for (size_t i = 1; i < paths->call_count; i++) {
        if (i + PREFETCH_DISTANCE < paths->call_count && nodes[i + PREFETCH_DISTANCE])
            path_index_prefetch(&sum->paths, hashes[i + PREFETCH_DISTANCE]);
        if (!nodes[i])
            continue;
        PathSlot *slot = path_index_find(&sum->paths, hashes[i]);
        if (!slot->node)
            *slot = add_node(sum, hashes[i], nodes[calls[i].caller], translate(&translation, calls[i].frame));
        nodes[i] = slot->node;
    }
}

static uint64_t add_paths(StackSum *sum, Side side, Root root, const Paths *paths, const BuildId *build)
{
    const PathEnd *ends = paths->ends;
    g_autofree bool *passes = build ? find_passages(paths, build) : NULL;
    g_autofree uint32_t *nodes = g_new0(uint32_t, paths->call_count);
    for (size_t i = 0; i < paths->end_count; i++)
        nodes[ends[i].call] = !passes || passes[ends[i].call];
    find_nodes(sum, root, paths, nodes);

    uint64_t *samples = (uint64_t *)g_array_set_size(sum->samples, sum->tree.nodes->len)->data, total = 0;
    for (size_t i = 0; i < paths->end_count; i++) {
        uint32_t node = nodes[ends[i].call], later = nodes[ends[MIN(i + PREFETCH_DISTANCE, paths->end_count - 1)].call];
        __builtin_prefetch(tree_node(&sum->tree, later)->weight);
        __builtin_prefetch(&samples[later]);
        if (passes && !passes[ends[i].call])
            continue;
        weight_add(&tree_node(&sum->tree, node)->weight[side], ends[i].weight);
        weight_add(&samples[node], side == SIDE_SELECTED ? ends[i].samples : 0);
        weight_add(&total, ends[i].samples);
    }
    return total;
}

uint64_t stack_sum_add_paths(StackSum *sum, const Paths *paths, const StackChoice *choice)
{
    return add_paths(sum, SIDE_SELECTED, named_root(sum, (Root){0}, choice->group), paths, choice->build);
}

/* Returns the samples that it added. */
static uint64_t add_event(StackSum *sum, const Batch *batch, const EventStacks *event, const StackChoice *choice)
{
    /* Complete stacks fill it from the front, and the others from the back. */
    g_autofree PathEnd *ends = g_new(PathEnd, event->stacks->len);
    size_t complete = 0, incomplete = event->stacks->len;
    for (guint i = 0; i < event->stacks->len; i++) {
        const Stack *stack = &g_array_index(event->stacks, Stack, i);
        if (stack->value)
            ends[stack->end == STACK_COMPLETE ? complete++ : --incomplete] =
                (PathEnd){stack->first, stack->value, MAX(stack->samples, 1)};
    }
    Paths paths = {batch->stacks, (const StackCall *)event->calls->data, ends, event->calls->len, complete};
    Root group = named_root(sum, (Root){0}, choice->group);
    uint64_t samples = add_paths(sum, SIDE_SELECTED, group, &paths, choice->build);
    if (incomplete < event->stacks->len) {
        paths.ends = ends + incomplete;
        paths.end_count = event->stacks->len - incomplete;
        weight_add(&samples,
                   add_paths(sum, SIDE_SELECTED, named_root(sum, group, INCOMPLETE_NAME), &paths, choice->build));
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

/* Adds the selected side of other. With totals, each node that has no more than the threshold becomes the frame rare,
 * and its callees go into it. */
static void add_tree(StackSum *sum, Side side, const StackSum *other, const uint64_t *totals, uint64_t threshold,
                     uint32_t rare)
{
    uint32_t length = other->tree.nodes->len;
    g_autofree StackCall *calls = g_new0(StackCall, length);
    g_autofree PathEnd *ends = g_new(PathEnd, length);
    g_autofree uint32_t *call_of = g_new0(uint32_t, length);
    Paths paths = {other->frames, calls, ends, .call_count = 1};
    for (uint32_t i = TREE_ROOT + 1; i < length; i++) {
        const TreeNode *node = tree_node(&other->tree, i);
        if (totals && node->parent != TREE_ROOT && totals[node->parent] <= threshold) {
            call_of[i] = call_of[node->parent];
        } else {
            call_of[i] = paths.call_count++;
            calls[call_of[i]] =
                (StackCall){call_of[node->parent], totals && totals[i] <= threshold ? rare : node->label};
        }
        if (stack_sum_samples(other, i))
            ends[paths.end_count++] = (PathEnd){call_of[i], node->weight[SIDE_SELECTED], stack_sum_samples(other, i)};
    }
    add_paths(sum, side, (Root){0}, &paths, NULL);
}

static void swap_trees(StackSum *a, StackSum *b)
{
    StackSum was_a = *a;
    a->frames = b->frames, a->tree = b->tree, a->paths = b->paths, a->samples = b->samples;
    b->frames = was_a.frames, b->tree = was_a.tree, b->paths = was_a.paths, b->samples = was_a.samples;
}

void stack_sum_absorb(StackSum *sum, Side side, StackSum *other)
{
    if (side == SIDE_SELECTED && sum->tree.nodes->len == TREE_ROOT + 1)
        swap_trees(sum, other);
    else
        add_tree(sum, side, other, NULL, 0, 0);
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

/* A weight that no more than that many exceed. It is the least such, but for rounding to four leading bits. */
static uint64_t find_threshold(const uint64_t *weights, uint32_t length, uint32_t most)
{
    enum { STEPS = 16, CLASSES = 64 * STEPS };
    uint32_t counts[CLASSES] = {0}, heavier = 0;
    for (uint32_t i = 0; i < length; i++) {
        unsigned shift = g_bit_storage(weights[i] / STEPS) - (weights[i] < STEPS);
        counts[shift * STEPS + (weights[i] >> shift)]++;
    }
    unsigned class = CLASSES - 1;
    for (; class > 0 && heavier + counts[class] <= most; class --)
        heavier += counts[class];
    return ((uint64_t)(class % STEPS + 1) << class / STEPS) - 1;
}

void stack_sum_prune(StackSum *sum, uint32_t most_nodes)
{
    if (sum->tree.nodes->len <= most_nodes)
        return;
    g_autofree uint64_t *totals = total_weights(&sum->tree);
    /* Each node that stays may gain one for its rare calls. */
    uint64_t threshold = find_threshold(totals, sum->tree.nodes->len, most_nodes / 2);
    g_autoptr(StackSum) pruned = stack_sum_new();
    add_tree(pruned, SIDE_SELECTED, sum, totals, threshold, stacks_named_frame(sum->frames, FRAME_NAMED, RARE_NAME));
    swap_trees(sum, pruned);
}
