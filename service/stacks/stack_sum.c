#include "service/stacks/stack_sum.h"

#include <stored_stacks.pb-c.h>
#include <string.h>

#include "service/stacks/events.h"
#include "wire/frame.h"

/* The root of a stack that does not reach its thread's, which keeps such stacks from passing for whole ones. */
#define INCOMPLETE_NAME "[incomplete]"

enum { NS_PER_S = 1000000000, MAX_STORED_BYTES = 1 << 30 };

StackSum *stack_sum_new(void)
{
    StackSum *sum = g_new0(StackSum, 1);
    sum->frames = stacks_new();
    tree_init(&sum->tree);
    return sum;
}

void stack_sum_free(StackSum *sum)
{
    if (!sum)
        return;
    stacks_free(sum->frames);
    tree_clear(&sum->tree);
    g_free(sum);
}

static void span_add(StackSpan *span, StackSpan other)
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

static uint32_t group_of(StackSum *sum, const Batch *batch, const char *key)
{
    if (!key)
        return TREE_ROOT;
    const char *value = strcmp(key, "service") == 0 ? batch->service
                        : strcmp(key, "host") == 0  ? batch->host
                                                    : g_hash_table_lookup(batch->labels, key);
    g_autofree char *absent = g_strdup_printf("[no %s]", key);
    return named_child(sum, TREE_ROOT, value && *value ? value : absent);
}

/* Returns the samples that it added. */
static uint64_t add_event(StackSum *sum, const Batch *batch, const EventStacks *event, const StackChoice *choice)
{
    g_auto(Translation) translation = translation_new(sum->frames, batch->stacks);
    /* Stacks come sorted from the root, so most of a path is the previous stack's. */
    uint32_t previous[STACK_MAX_DEPTH] = {0};
    uint32_t group = group_of(sum, batch, choice->group_key);
    uint64_t samples = 0;
    for (guint i = 0; i < event->stacks->len; i++) {
        const Stack *stack = &g_array_index(event->stacks, Stack, i);
        const uint32_t *frames = stack_frames(event, stack);
        if (!stack->value || (choice->build && !passes_through(batch->stacks, frames, stack->depth, choice->build)))
            continue;
        uint32_t node = stack->end == STACK_COMPLETE ? group : named_child(sum, group, INCOMPLETE_NAME);
        for (uint32_t level = 0; level < stack->depth; level++) {
            uint32_t label = translate(&translation, frames[stack->depth - 1 - level]);
            const TreeNode *guess = tree_node(&sum->tree, previous[level]);
            if (previous[level] == TREE_ROOT || guess->parent != node || guess->label != label)
                previous[level] = tree_child(&sum->tree, node, label);
            node = previous[level];
        }
        weight_add(&tree_node(&sum->tree, node)->weight[SIDE_SELECTED], stack->value);
        weight_add(&samples, MAX(stack->samples, 1));
    }
    return samples;
}

void stack_sum_add_batch(StackSum *sum, const Batch *batch, const StackChoice *choice)
{
    for (guint i = 0; i < batch->stacks->events->len; i++) {
        const EventStacks *event = batch->stacks->events->pdata[i];
        if (event_includes(choice->event, event))
            span_add(&sum->spans[SIDE_SELECTED],
                     (StackSpan){add_event(sum, batch, event, choice), tally_total(event->dropped),
                                 (int64_t)(MIN(batch->start_ns, INT64_MAX) / NS_PER_S),
                                 (int64_t)(MIN(batch->end_ns, INT64_MAX) / NS_PER_S)});
    }
}

void stack_sum_add(StackSum *sum, Side side, const StackSum *other)
{
    g_auto(Translation) translation = translation_new(sum->frames, other->frames);
    g_autofree uint32_t *nodes = g_new0(uint32_t, other->tree.nodes->len);
    for (uint32_t i = TREE_ROOT + 1; i < other->tree.nodes->len; i++) {
        const TreeNode *node = tree_node(&other->tree, i);
        nodes[i] = tree_child(&sum->tree, nodes[node->parent], translate(&translation, node->label));
        weight_add(&tree_node(&sum->tree, nodes[i])->weight[side], node->weight[SIDE_SELECTED]);
    }
    span_add(&sum->spans[side], other->spans[SIDE_SELECTED]);
}

/* The stored form */

static void encode_frames(const Stacks *stacks, Stored__StackSum *message, Arena *arena)
{
    size_t modules = message->n_module_id = message->n_module_path = stacks->modules->len;
    message->module_id = arena_array(arena, modules, sizeof *message->module_id);
    message->module_path = arena_array(arena, modules, sizeof(char *));
    for (size_t i = 0; i < modules; i++) {
        StackModule *module = &g_array_index(stacks->modules, StackModule, i);
        message->module_id[i] = (ProtobufCBinaryData){module->id.size, module->id.bytes};
        message->module_path[i] = module->path;
    }
    size_t frames = message->n_frame_kind = message->n_frame_owner = message->n_frame_address = stacks->frames->len;
    message->frame_kind = arena_array(arena, frames, sizeof(uint32_t));
    message->frame_owner = arena_array(arena, frames, sizeof(uint32_t));
    message->frame_address = arena_array(arena, frames, sizeof(uint64_t));
    message->names = arena_array(arena, frames, sizeof(char *));
    for (size_t i = 0; i < frames; i++) {
        const StackFrame *frame = stacks->frames->pdata[i];
        message->frame_kind[i] = frame->kind;
        message->frame_owner[i] = frame->name ? message->n_names : frame->module;
        message->frame_address[i] = frame->address;
        if (frame->name)
            message->names[message->n_names++] = frame->name;
    }
}

GBytes *stack_sum_encode(const StackSum *sum, const StackMark *mark)
{
    g_autoptr(Arena) arena = arena_new();
    Stored__StackSum message = STORED__STACK_SUM__INIT;
    message.mark_slice = mark->slice;
    message.mark_batch = (char *)mark->batch;
    message.samples = sum->spans[SIDE_SELECTED].samples;
    message.dropped = sum->spans[SIDE_SELECTED].dropped;
    message.start_s = sum->spans[SIDE_SELECTED].start_s;
    message.end_s = sum->spans[SIDE_SELECTED].end_s;
    encode_frames(sum->frames, &message, arena);
    size_t count = message.n_node_parent = message.n_node_frame = message.n_node_weight = sum->tree.nodes->len - 1;
    message.node_parent = arena_array(arena, count, sizeof(uint32_t));
    message.node_frame = arena_array(arena, count, sizeof(uint32_t));
    message.node_weight = arena_array(arena, count, sizeof(uint64_t));
    for (uint32_t i = 0; i < count; i++) {
        const TreeNode *node = tree_node(&sum->tree, i + 1);
        message.node_parent[i] = i + 1 - node->parent;
        message.node_frame[i] = node->label;
        message.node_weight[i] = node->weight[SIDE_SELECTED];
    }
    return frame_pack(&message.base);
}

struct StoredStacks {
    Arena *arena;
    const Stored__StackSum *message;
};

static bool is_consistent(const Stored__StackSum *message)
{
    size_t frames = message->n_frame_kind, nodes = message->n_node_parent;
    bool is_sound = message->n_module_id == message->n_module_path && message->n_frame_owner == frames &&
                    message->n_frame_address == frames && message->n_node_frame == nodes &&
                    message->n_node_weight == nodes;
    for (size_t i = 0; is_sound && i < message->n_module_id; i++)
        is_sound = build_id_from_bytes(&(BuildId){0}, message->module_id[i].data, message->module_id[i].len, NULL);
    for (size_t i = 0; is_sound && i < frames; i++)
        is_sound = message->frame_kind[i] < FRAME_KINDS &&
                   message->frame_owner[i] <
                       (message->frame_kind[i] == FRAME_NATIVE ? message->n_module_id : message->n_names);
    for (size_t i = 0; is_sound && i < nodes; i++)
        is_sound = message->node_parent[i] >= 1 && message->node_parent[i] <= i + 1 && message->node_frame[i] < frames;
    return is_sound;
}

StoredStacks *stored_stacks_open(GBytes *bytes, StackMark *mark)
{
    g_autoptr(StoredStacks) stored = g_new(StoredStacks, 1);
    stored->arena = arena_new();
    stored->message = frame_unpack(bytes, &stored__stack_sum__descriptor, MAX_STORED_BYTES, stored->arena, NULL);
    if (!stored->message || !is_consistent(stored->message))
        return NULL;
    mark->slice = stored->message->mark_slice;
    g_strlcpy(mark->batch, stored->message->mark_batch, sizeof mark->batch);
    return g_steal_pointer(&stored);
}

void stored_stacks_free(StoredStacks *stored)
{
    if (stored)
        g_ptr_array_unref(stored->arena);
    g_free(stored);
}

/* Returns the number that each stored frame has in stacks. */
static uint32_t *add_stored_frames(Stacks *stacks, const Stored__StackSum *message)
{
    g_autofree uint32_t *modules = g_new(uint32_t, message->n_module_id);
    for (size_t i = 0; i < message->n_module_id; i++) {
        BuildId id;
        build_id_from_bytes(&id, message->module_id[i].data, message->module_id[i].len, NULL);
        modules[i] = stacks_module(stacks, &id, message->module_path[i]);
    }
    uint32_t *frames = g_new(uint32_t, message->n_frame_kind);
    for (size_t i = 0; i < message->n_frame_kind; i++)
        frames[i] = message->frame_kind[i] == FRAME_NATIVE
                        ? stacks_native_frame(stacks, modules[message->frame_owner[i]], message->frame_address[i])
                        : stacks_named_frame(stacks, message->frame_kind[i], message->names[message->frame_owner[i]]);
    return frames;
}

void stack_sum_add_stored(StackSum *sum, Side side, const StoredStacks *stored)
{
    const Stored__StackSum *message = stored->message;
    g_autofree uint32_t *frames = add_stored_frames(sum->frames, message);
    g_autofree uint32_t *nodes = g_new0(uint32_t, message->n_node_parent + 1);
    for (size_t i = 0; i < message->n_node_parent; i++) {
        nodes[i + 1] = tree_child(&sum->tree, nodes[i + 1 - message->node_parent[i]], frames[message->node_frame[i]]);
        weight_add(&tree_node(&sum->tree, nodes[i + 1])->weight[side], message->node_weight[i]);
    }
    span_add(&sum->spans[side], (StackSpan){message->samples, message->dropped, message->start_s, message->end_s});
}
