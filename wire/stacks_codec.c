#include "wire/stacks_codec.h"

#include <stdlib.h>
#include <string.h>

#include "wire/batch.h"

/* Stacks share their callers on the wire, so a small message could unpack to any size without this. */
enum { MAX_TOTAL_DEPTH = 16 << 20, MAX_FRAMES = 2 << 20 };

static size_t shared_callers(const EventStacks *event, const Stack *a, const Stack *b)
{
    const uint32_t *left = stack_frames(event, a) + a->depth, *right = stack_frames(event, b) + b->depth;
    size_t shared = 0;
    while (shared < MIN(a->depth, b->depth) && *--left == *--right)
        shared++;
    return shared;
}

static gint order_from_root(gconstpointer left, gconstpointer right, gpointer event)
{
    const Stack *a = left, *b = right;
    size_t shared = shared_callers(event, a, b);
    if (shared == MIN(a->depth, b->depth))
        return (a->depth > b->depth) - (a->depth < b->depth);
    return stack_frames(event, a)[a->depth - shared - 1] < stack_frames(event, b)[b->depth - shared - 1] ? -1 : 1;
}

/* For each frame, by its number plus 1, the last one that was added below it; at 0, the last root. Stacks are sorted,
 * and so are frames, so the next one is that or lies just after it. */
static uint32_t *last_callees_new(size_t frame_count)
{
    return g_new0(uint32_t, frame_count + 1);
}

/* numbers gives each frame's number on the wire. */
static Pb__EventStacks *event_to_message(const EventStacks *original, const uint32_t *numbers, size_t frame_count,
                                         Arena *arena)
{
    g_autoptr(GArray) renumbered = g_array_copy(original->frames);
    for (guint i = 0; i < renumbered->len; i++) {
        uint32_t *frame = &g_array_index(renumbered, uint32_t, i);
        *frame = numbers[*frame];
    }
    EventStacks *event = &(EventStacks){original->event, original->stacks, renumbered, original->dropped, NULL};
    g_autofree uint32_t *last_callees = last_callees_new(frame_count);
    Pb__EventStacks *message = arena_message(arena, &pb__event_stacks__descriptor);
    message->event = event->event;
    message->dropped = tally_to_message(event->dropped, &message->n_dropped, arena);
    g_autoptr(GArray) sorted = g_array_copy(event->stacks);
    g_array_sort_with_data(sorted, order_from_root, event);
    COLUMN(message, shared, sorted->len), COLUMN(message, added, sorted->len), COLUMN(message, end, sorted->len);
    COLUMN(message, samples, sorted->len), COLUMN(message, value, sorted->len);
    COLUMN(message, frame_step, event->frames->len);
    for (guint i = 0; i < sorted->len; i++) {
        const Stack *stack = &g_array_index(sorted, Stack, i);
        size_t shared = i ? shared_callers(event, stack - 1, stack) : 0;
        APPEND(message, shared, shared);
        APPEND(message, added, stack->depth - shared);
        APPEND(message, end, stack->end);
        APPEND(message, samples, stack->samples);
        APPEND(message, value, stack->value);
        const uint32_t *frames = stack_frames(event, stack);
        for (size_t left = stack->depth - shared; left > 0; left--) {
            uint32_t *last = &last_callees[left < stack->depth ? frames[left] + 1 : 0];
            APPEND(message, frame_step, (int32_t)(frames[left - 1] - *last));
            *last = frames[left - 1];
        }
    }
    return message;
}

typedef struct {
    StackFrame frame;
    uint32_t index;
} IndexedFrame;

static int frame_order(const void *left, const void *right)
{
    const StackFrame *a = left, *b = right;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    return a->name ? strcmp(a->name, b->name) : (a->address > b->address) - (a->address < b->address);
}

/* Writes the frames in order, so that addresses are small steps. Returns the number that each has on the wire. */
static uint32_t *frames_to_message(const Stacks *stacks, Pb__Stacks *message, Arena *arena)
{
    guint count = stacks->frames->len;
    IndexedFrame *sorted = arena_array(arena, count, sizeof *sorted);
    for (guint i = 0; i < count; i++)
        sorted[i] = (IndexedFrame){*(const StackFrame *)stacks->frames->pdata[i], i};
    qsort(sorted, count, sizeof *sorted, frame_order);

    uint32_t *numbers = arena_array(arena, count, sizeof *numbers);
    COLUMN(message, kind, count), COLUMN(message, module, count), COLUMN(message, address_step, count);
    COLUMN(message, name, count);
    for (guint i = 0; i < count; i++) {
        const StackFrame *frame = &sorted[i].frame;
        numbers[sorted[i].index] = i;
        APPEND(message, kind, frame->kind);
        if (frame->kind == FRAME_NATIVE) {
            bool follows = i > 0 && sorted[i - 1].frame.module == frame->module;
            APPEND(message, module, frame->module);
            APPEND(message, address_step, frame->address - (follows ? sorted[i - 1].frame.address : 0));
        } else {
            APPEND(message, name, frame->name);
        }
    }
    return numbers;
}

Pb__Stacks *stacks_to_message(const Stacks *stacks, Arena *arena)
{
    if (stacks->events->len == 0)
        return NULL;
    Pb__Stacks *message = arena_message(arena, &pb__stacks__descriptor);
    COLUMN(message, modules, stacks->modules->len);
    for (guint i = 0; i < stacks->modules->len; i++) {
        StackModule *module = &g_array_index(stacks->modules, StackModule, i);
        Pb__Module *entry = APPEND(message, modules, arena_message(arena, &pb__module__descriptor));
        entry->build_id = (ProtobufCBinaryData){module->id.size, module->id.bytes};
        entry->path = module->path;
    }
    const uint32_t *numbers = frames_to_message(stacks, message, arena);
    COLUMN(message, events, stacks->events->len);
    for (guint i = 0; i < stacks->events->len; i++)
        APPEND(message, events, event_to_message(stacks->events->pdata[i], numbers, stacks->frames->len, arena));
    return message;
}

static bool impossible(GError **error, const char *what, size_t index)
{
    return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its %s %zu is impossible", what, index);
}

static bool read_modules(Stacks *stacks, const Pb__Stacks *message, GError **error)
{
    if (!check_limit("modules", message->n_modules, BATCH_MAX_BINARIES, error))
        return false;
    for (size_t i = 0; i < message->n_modules; i++) {
        const Pb__Module *module = message->modules[i];
        BuildId id;
        if (!build_id_from_bytes(&id, module->build_id.data, module->build_id.len, error) ||
            !check_text(module->path, error))
            return false;
        if (stacks_module(stacks, &id, module->path) != i)
            return impossible(error, "module", i);
    }
    return true;
}

static bool read_frames(Stacks *stacks, const Pb__Stacks *message, GError **error)
{
    if (!check_limit("frames", message->n_kind, MAX_FRAMES, error))
        return false;
    g_autofree uint64_t *addresses = g_new0(uint64_t, message->n_modules + 1);
    size_t native = 0, named = 0;
    bool is_ascending = true; /* so far, which rules out repeats */
    for (size_t i = 0; i < message->n_kind; i++) {
        size_t number = SIZE_MAX;
        if (message->kind[i] == FRAME_NATIVE) {
            size_t module =
                native < MIN(message->n_module, message->n_address_step) ? message->module[native] : SIZE_MAX;
            if (module < message->n_modules) {
                uint64_t before = addresses[module], address = addresses[module] += message->address_step[native];
                size_t last_module = native ? message->module[native - 1] : 0;
                is_ascending &= !native || module > last_module || (module == last_module && address > before);
                number = (is_ascending ? stacks_new_native_frame : stacks_native_frame)(stacks, module, address);
            }
            native++;
        } else if (message->kind[i] < FRAME_KINDS && named < message->n_name) {
            if (!check_text(message->name[named], error))
                return false;
            number = stacks_named_frame(stacks, message->kind[i], message->name[named++]);
        }
        if (number != i)
            return impossible(error, "frame", i);
    }
    return true;
}

/* Fills the event's calls and stacks, and adds their depths to *total_depth. */
static bool read_tree(EventStacks *event, const Pb__EventStacks *message, size_t frame_count, size_t *total_depth,
                      GError **error)
{
    event->calls = g_array_sized_new(FALSE, FALSE, sizeof(StackCall), message->n_frame_step + 1);
    StackCall *calls = (StackCall *)g_array_set_size(event->calls, message->n_frame_step + 1)->data;
    Stack *stacks = (Stack *)g_array_set_size(event->stacks, message->n_shared)->data;
    g_autofree uint32_t *last_callees = last_callees_new(frame_count);
    uint32_t path[STACK_MAX_DEPTH + 1] = {0}; /* the last stack's calls, from the root */
    size_t depth = 0, next = 0;
    uint64_t total = 0;
    calls[0] = (StackCall){0};
    for (size_t i = 0; i < message->n_shared; i++) {
        size_t shared = message->shared[i], added = message->added[i];
        if (shared > depth || added > MIN(STACK_MAX_DEPTH - shared, message->n_frame_step - next) ||
            shared + added == 0 || message->end[i] >= STACK_ENDS || message->samples[i] > FIELD_MAX_SAMPLES ||
            message->value[i] > FIELD_MAX_NANOSECONDS - total)
            return impossible(error, "stack", i);
        total += message->value[i];
        for (depth = shared; depth < shared + added; depth++) {
            uint32_t *last = &last_callees[depth ? calls[path[depth]].frame + 1 : 0];
            *last += message->frame_step[next++];
            if (*last >= frame_count)
                return impossible(error, "stack", i);
            calls[next] = (StackCall){path[depth], *last};
            path[depth + 1] = next;
        }
        *total_depth += depth;
        stacks[i] = (Stack){path[depth], depth, message->end[i], message->samples[i], message->value[i]};
    }
    g_array_set_size(event->calls, next + 1);
    return check_limit("frames in its stacks", *total_depth, MAX_TOTAL_DEPTH, error);
}

bool stacks_read_trees(Stacks *stacks, const Pb__Stacks *message, GError **error)
{
    if (!message)
        return true;
    if (!read_modules(stacks, message, error) || !read_frames(stacks, message, error) ||
        !check_limit("events", message->n_events, STACKS_MAX_EVENTS, error))
        return false;
    size_t total_depth = 0;
    for (size_t i = 0; i < message->n_events; i++) {
        const Pb__EventStacks *entry = message->events[i];
        if (!check_text(entry->event, error) ||
            !check_limit("frames in its stacks", MAX(entry->n_frame_step, entry->n_shared), MAX_TOTAL_DEPTH, error))
            return false;
        EventStacks *event = stacks_event(stacks, entry->event);
        size_t length = entry->n_shared;
        if (stacks->events->len != i + 1 || entry->n_added != length || entry->n_end != length ||
            entry->n_samples != length || entry->n_value != length)
            return impossible(error, "event", i);
        if (!read_tally(event->dropped, entry->dropped, entry->n_dropped, error) ||
            !read_tree(event, entry, stacks->frames->len, &total_depth, error))
            return false;
    }
    return true;
}

/* Gives each stack its own frames, in place of the tree. */
static void spell_out(EventStacks *event)
{
    g_autoptr(GArray) calls = g_steal_pointer(&event->calls);
    for (guint i = 0; i < event->stacks->len; i++) {
        Stack *stack = &g_array_index(event->stacks, Stack, i);
        uint32_t call = stack->first;
        stack->first = event->frames->len;
        g_array_set_size(event->frames, stack->first + stack->depth);
        for (uint32_t level = 0; level < stack->depth; level++, call = g_array_index(calls, StackCall, call).caller)
            g_array_index(event->frames, uint32_t, stack->first + level) = g_array_index(calls, StackCall, call).frame;
    }
}

bool stacks_read_message(Stacks *stacks, const Pb__Stacks *message, GError **error)
{
    if (!stacks_read_trees(stacks, message, error))
        return false;
    for (guint i = 0; i < stacks->events->len; i++)
        spell_out(stacks->events->pdata[i]);
    return true;
}
