#include "service/history/stored_stacks.h"

#include <stored.pb-c.h>

#include "wire/frame.h"

enum { MAX_STORED_BYTES = 1 << 30 };

static void encode_frames(const Stacks *stacks, Stored__StackSum *message, Arena *arena)
{
    COLUMN(message, module_id, stacks->modules->len), COLUMN(message, module_path, stacks->modules->len);
    for (guint i = 0; i < stacks->modules->len; i++) {
        StackModule *module = &g_array_index(stacks->modules, StackModule, i);
        APPEND(message, module_id, ((ProtobufCBinaryData){module->id.size, module->id.bytes}));
        APPEND(message, module_path, module->path);
    }
    guint count = stacks->frames->len;
    COLUMN(message, frame_kind, count), COLUMN(message, frame_owner, count), COLUMN(message, frame_address, count);
    COLUMN(message, names, count);
    for (guint i = 0; i < count; i++) {
        const StackFrame *frame = stacks->frames->pdata[i];
        APPEND(message, frame_kind, frame->kind);
        APPEND(message, frame_owner, frame->name ? message->n_names : frame->module);
        APPEND(message, frame_address, frame->address);
        if (frame->name)
            APPEND(message, names, frame->name);
    }
}

/* The weight of one sample, if all weigh the same, as they do while the rate stays the same; otherwise 1. */
static uint64_t common_weight(const StackSum *sum)
{
    uint64_t common = 0;
    for (uint32_t i = TREE_ROOT + 1; i < sum->tree.nodes->len; i++) {
        uint64_t samples = stack_sum_samples(sum, i), weight = tree_node(&sum->tree, i)->weight[SIDE_SELECTED];
        if (samples && !common)
            common = MAX(weight / samples, 1);
        if (samples && weight % common)
            return 1;
    }
    return MAX(common, 1);
}

GBytes *stored_stacks_encode(const StackSum *sum)
{
    g_autoptr(Arena) arena = arena_new();
    Stored__StackSum *message = arena_message(arena, &stored__stack_sum__descriptor);
    message->dropped = sum->spans[SIDE_SELECTED].dropped;
    message->start_s = sum->spans[SIDE_SELECTED].start_s;
    message->end_s = sum->spans[SIDE_SELECTED].end_s;
    message->weight_scale = common_weight(sum);
    encode_frames(sum->frames, message, arena);
    uint32_t count = sum->tree.nodes->len;
    COLUMN(message, node_parent, count), COLUMN(message, node_frame, count), COLUMN(message, node_samples, count);
    COLUMN(message, weight, count);
    for (uint32_t i = TREE_ROOT + 1; i < count; i++) {
        const TreeNode *node = tree_node(&sum->tree, i);
        APPEND(message, node_parent, i - node->parent);
        APPEND(message, node_frame, node->label);
        APPEND(message, node_samples, stack_sum_samples(sum, i));
        if (stack_sum_samples(sum, i))
            APPEND(message, weight, node->weight[SIDE_SELECTED] / message->weight_scale);
    }
    return frame_pack(&message->base);
}

static bool is_consistent(const Stored__StackSum *message)
{
    size_t frames = message->n_frame_kind, nodes = message->n_node_parent, weights = 0;
    bool is_sound = message->n_module_id == message->n_module_path && message->n_frame_owner == frames &&
                    message->n_frame_address == frames && message->n_node_frame == nodes &&
                    message->n_node_samples == nodes;
    for (size_t i = 0; is_sound && i < message->n_module_id; i++)
        is_sound = build_id_from_bytes(&(BuildId){0}, message->module_id[i].data, message->module_id[i].len, NULL);
    for (size_t i = 0; is_sound && i < frames; i++)
        is_sound = message->frame_kind[i] < FRAME_KINDS &&
                   message->frame_owner[i] <
                       (message->frame_kind[i] == FRAME_NATIVE ? message->n_module_id : message->n_names);
    for (size_t i = 0; is_sound && i < nodes; i++) {
        is_sound = message->node_parent[i] >= 1 && message->node_parent[i] <= i + 1 && message->node_frame[i] < frames;
        weights += message->node_samples[i] != 0;
    }
    return is_sound && weights == message->n_weight;
}

/* numbers becomes the number that each stored frame has in the result. */
static Stacks *read_frames(const Stored__StackSum *message, uint32_t *numbers)
{
    Stacks *stacks = stacks_new();
    g_autofree uint32_t *modules = g_new(uint32_t, message->n_module_id);
    for (size_t i = 0; i < message->n_module_id; i++) {
        BuildId id;
        build_id_from_bytes(&id, message->module_id[i].data, message->module_id[i].len, NULL);
        modules[i] = stacks_module(stacks, &id, message->module_path[i]);
    }
    for (size_t i = 0; i < message->n_frame_kind; i++)
        numbers[i] = message->frame_kind[i] == FRAME_NATIVE
                         ? stacks_new_native_frame(stacks, modules[message->frame_owner[i]], message->frame_address[i])
                         : stacks_named_frame(stacks, message->frame_kind[i], message->names[message->frame_owner[i]]);
    return stacks;
}

bool stored_stacks_add(StackSum *sum, GBytes *bytes, const StackChoice *choice)
{
    g_autoptr(Arena) arena = arena_new();
    const Stored__StackSum *message =
        frame_unpack(bytes, &stored__stack_sum__descriptor, MAX_STORED_BYTES, arena, NULL);
    if (!message || !is_consistent(message))
        return false;
    g_autofree uint32_t *numbers = g_new(uint32_t, message->n_frame_kind);
    g_autoptr(Stacks) frames = read_frames(message, numbers);
    g_autofree StackCall *calls = g_new0(StackCall, message->n_node_parent + 1);
    g_autofree PathEnd *ends = g_new(PathEnd, message->n_weight);
    for (size_t i = 0, end = 0; i < message->n_node_parent; i++) {
        calls[i + 1] = (StackCall){i + 1 - message->node_parent[i], numbers[message->node_frame[i]]};
        if (message->node_samples[i]) {
            ends[end] = (PathEnd){i + 1, message->weight[end] * message->weight_scale, message->node_samples[i]};
            end++;
        }
    }
    const Paths paths = {frames, calls, ends, message->n_node_parent + 1, message->n_weight};
    stack_span_add(&sum->spans[SIDE_SELECTED], (StackSpan){stack_sum_add_paths(sum, &paths, choice), message->dropped,
                                                           message->start_s, message->end_s});
    return true;
}
