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

/* Finds the sum's numbers for the stored frames, as they are needed. */
typedef struct {
    const Stored__StackSum *message;
    Stacks *to;
    BuildId *ids;
    uint32_t *modules, *frames; /* one more than the number in to; 0 until it is known */
} Frames;

static uint32_t find_frame(const Frames *frames, uint32_t number)
{
    const Stored__StackSum *message = frames->message;
    uint32_t owner = message->frame_owner[number];
    if (message->frame_kind[number] != FRAME_NATIVE)
        return stacks_named_frame(frames->to, message->frame_kind[number], message->names[owner]);
    if (!frames->modules[owner])
        frames->modules[owner] = 1 + stacks_module(frames->to, &frames->ids[owner], message->module_path[owner]);
    return stacks_native_frame(frames->to, frames->modules[owner] - 1, message->frame_address[number]);
}

typedef enum { NODE_UNWANTED, NODE_LEADS_THERE, NODE_WANTED } NodeUse;

/* A NodeUse for the root and each node, when only the stacks that pass through a build are wanted. */
static uint8_t *choose_nodes(const Frames *frames, const BuildId *build, Arena *arena)
{
    const Stored__StackSum *message = frames->message;
    uint8_t *uses = arena_array(arena, message->n_node_parent + 1, sizeof *uses);
    for (size_t i = 0; i < message->n_node_parent; i++) {
        uint32_t frame = message->node_frame[i];
        if (uses[i + 1 - message->node_parent[i]] || (message->frame_kind[frame] == FRAME_NATIVE &&
                                                      build_id_equal(&frames->ids[message->frame_owner[frame]], build)))
            uses[i + 1] = NODE_WANTED;
    }
    for (size_t i = message->n_node_parent; i-- > 0;) {
        uint8_t *parent = &uses[i + 1 - message->node_parent[i]];
        if (uses[i + 1] && !*parent)
            *parent = NODE_LEADS_THERE;
    }
    return uses;
}

/* Returns the samples that it added. */
static uint64_t add_nodes(StackSum *sum, const Frames *frames, const StackChoice *choice, Arena *arena)
{
    const Stored__StackSum *message = frames->message;
    const uint8_t *uses = choice->build ? choose_nodes(frames, choice->build, arena) : NULL;
    uint32_t *nodes = arena_array(arena, message->n_node_parent + 1, sizeof *nodes);
    nodes[TREE_ROOT] = stack_sum_root(sum, choice);
    uint64_t total = 0;
    for (size_t i = 0, next_weight = 0; i < message->n_node_parent; i++) {
        uint64_t samples = message->node_samples[i];
        uint64_t weight = samples ? message->weight[next_weight++] * message->weight_scale : 0;
        if (uses && uses[i + 1] == NODE_UNWANTED)
            continue;
        uint32_t *frame = &frames->frames[message->node_frame[i]];
        if (!*frame)
            *frame = 1 + find_frame(frames, message->node_frame[i]);
        nodes[i + 1] = tree_child(&sum->tree, nodes[i + 1 - message->node_parent[i]], *frame - 1);
        if (samples && (!uses || uses[i + 1] == NODE_WANTED)) {
            stack_sum_count(sum, nodes[i + 1], weight, samples);
            weight_add(&total, samples);
        }
    }
    return total;
}

bool stored_stacks_add(StackSum *sum, GBytes *bytes, const StackChoice *choice)
{
    g_autoptr(Arena) arena = arena_new();
    const Stored__StackSum *message =
        frame_unpack(bytes, &stored__stack_sum__descriptor, MAX_STORED_BYTES, arena, NULL);
    if (!message || !is_consistent(message))
        return false;
    const Frames frames = {message, sum->frames, arena_array(arena, message->n_module_id, sizeof(BuildId)),
                           arena_array(arena, message->n_module_id, sizeof(uint32_t)),
                           arena_array(arena, message->n_frame_kind, sizeof(uint32_t))};
    for (size_t i = 0; i < message->n_module_id; i++)
        build_id_from_bytes(&frames.ids[i], message->module_id[i].data, message->module_id[i].len, NULL);
    stack_span_add(&sum->spans[SIDE_SELECTED], (StackSpan){add_nodes(sum, &frames, choice, arena), message->dropped,
                                                           message->start_s, message->end_s});
    return true;
}
