#include "wire/stacks_codec.h"

#include <string.h>

#include "wire/batch.h"

/* Stacks share their callers on the wire, so a small message could unpack to any size without this. */
enum { MAX_TOTAL_DEPTH = 16 << 20, MAX_FRAMES = 2 << 20 };

#define COLUMN(message, name, length)                                                                                  \
    ((message)->name = arena_array(arena, length, sizeof(__typeof__(*(message)->name))))
#define APPEND(message, name, value) ((message)->name[(message)->n_##name++] = (value))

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

static Pb__EventStacks *event_to_message(EventStacks *event, Arena *arena)
{
    Pb__EventStacks *message = arena_message(arena, &pb__event_stacks__descriptor);
    message->event = event->event;
    message->dropped = tally_to_message(event->dropped, &message->n_dropped, arena);
    g_autoptr(GArray) sorted = g_array_copy(event->stacks);
    g_array_sort_with_data(sorted, order_from_root, event);
    COLUMN(message, shared, sorted->len), COLUMN(message, added, sorted->len), COLUMN(message, end, sorted->len);
    COLUMN(message, samples, sorted->len), COLUMN(message, value, sorted->len);
    COLUMN(message, frames, event->frames->len);
    for (guint i = 0; i < sorted->len; i++) {
        const Stack *stack = &g_array_index(sorted, Stack, i);
        size_t shared = i ? shared_callers(event, stack - 1, stack) : 0;
        APPEND(message, shared, shared);
        APPEND(message, added, stack->depth - shared);
        APPEND(message, end, stack->end);
        APPEND(message, samples, stack->samples);
        APPEND(message, value, stack->value);
        for (size_t left = stack->depth - shared; left > 0; left--)
            APPEND(message, frames, stack_frames(event, stack)[left - 1]);
    }
    return message;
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
    guint frames = stacks->frames->len;
    COLUMN(message, kind, frames), COLUMN(message, module, frames), COLUMN(message, address, frames);
    COLUMN(message, name, frames);
    for (guint i = 0; i < frames; i++) {
        const StackFrame *frame = stacks->frames->pdata[i];
        APPEND(message, kind, frame->kind);
        if (frame->kind == FRAME_NATIVE) {
            APPEND(message, module, frame->module);
            APPEND(message, address, frame->address);
        } else {
            APPEND(message, name, frame->name);
        }
    }
    COLUMN(message, events, stacks->events->len);
    for (guint i = 0; i < stacks->events->len; i++)
        APPEND(message, events, event_to_message(stacks->events->pdata[i], arena));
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
    size_t native = 0, named = 0;
    for (size_t i = 0; i < message->n_kind; i++) {
        size_t number = SIZE_MAX;
        if (message->kind[i] == FRAME_NATIVE) {
            if (native < MIN(message->n_module, message->n_address) && message->module[native] < message->n_modules)
                number = stacks_native_frame(stacks, message->module[native], message->address[native]);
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

static bool read_stacks(EventStacks *event, const Pb__EventStacks *message, size_t frame_count, size_t room,
                        GError **error)
{
    /* Filled from its end, where the root is. */
    uint32_t frames[STACK_MAX_DEPTH];
    size_t depth = 0, next = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < message->n_shared; i++) {
        size_t shared = message->shared[i], added = message->added[i];
        if (shared > depth || added > MIN(STACK_MAX_DEPTH - shared, message->n_frames - next) || shared + added == 0 ||
            message->end[i] >= STACK_ENDS || message->samples[i] > FIELD_MAX_SAMPLES ||
            message->value[i] > FIELD_MAX_NANOSECONDS - total)
            return impossible(error, "stack", i);
        total += message->value[i];
        for (depth = shared; depth < shared + added; depth++) {
            if (message->frames[next] >= frame_count)
                return impossible(error, "stack", i);
            frames[STACK_MAX_DEPTH - 1 - depth] = message->frames[next++];
        }
        if (!check_limit("frames in its stacks", MAX_TOTAL_DEPTH - room + event->frames->len + depth, MAX_TOTAL_DEPTH,
                         error))
            return false;
        event_stacks_add(event, frames + STACK_MAX_DEPTH - depth,
                         (Stack){0, depth, message->end[i], message->samples[i], message->value[i]});
    }
    return true;
}

bool stacks_read_message(Stacks *stacks, const Pb__Stacks *message, GError **error)
{
    if (!message)
        return true;
    if (!read_modules(stacks, message, error) || !read_frames(stacks, message, error) ||
        !check_limit("events", message->n_events, STACKS_MAX_EVENTS, error))
        return false;
    size_t room = MAX_TOTAL_DEPTH;
    for (size_t i = 0; i < message->n_events; i++) {
        const Pb__EventStacks *entry = message->events[i];
        if (!check_text(entry->event, error))
            return false;
        EventStacks *event = stacks_event(stacks, entry->event);
        size_t length = entry->n_shared;
        if (stacks->events->len != i + 1 || entry->n_added != length || entry->n_end != length ||
            entry->n_samples != length || entry->n_value != length)
            return impossible(error, "event", i);
        if (!read_tally(event->dropped, entry->dropped, entry->n_dropped, error) ||
            !read_stacks(event, entry, stacks->frames->len, room, error))
            return false;
        room -= event->frames->len;
    }
    return true;
}
