#include "wire/stacks.h"

#include <string.h>

#include "wire/batch.h"

enum { FRAMES_PER_BLOCK = 128, NAMES_BLOCK_BYTES = 1024 };

const char *stack_end_name(StackEnd end)
{
    static const char *const names[STACK_ENDS] = {
        [STACK_COMPLETE] = "complete",      [STACK_NOT_LOADED] = "unwind table not loaded yet",
        [STACK_NO_RULE] = "no unwind rule", [STACK_UNREADABLE] = "stack not readable",
        [STACK_TOO_DEEP] = "too deep",
    };
    return names[end];
}

const char *frame_kind_runtime(FrameKind kind)
{
    static const char *const names[FRAME_KINDS] = {
        [FRAME_PYTHON] = "python", [FRAME_JAVA] = "java", [FRAME_JAVASCRIPT] = "javascript", [FRAME_JIT] = "jit"};
    return names[kind];
}

static void append_line(GString *name, const char *text, size_t length)
{
    g_string_append_len(name, text, (gssize)length);
    char *end = name->str + name->len;
    for (char *at = end - length; (at = memchr(at, '\n', end - at));)
        *at = ' ';
    g_string_append_c(name, '\n');
}

void source_place_append(GString *name, const char *function, const char *file, uint32_t line)
{
    enum { MAX_FUNCTION_BYTES = 512, MAX_FILE_BYTES = 256 };
    size_t file_length = strlen(file), kept = MIN(file_length, MAX_FILE_BYTES);
    append_line(name, function, strnlen(function, MAX_FUNCTION_BYTES));
    append_line(name, file + file_length - kept, kept);
    char digits[sizeof "4294967295"];
    g_string_append_len(name, digits, g_snprintf(digits, sizeof digits, "%u", line));
}

SourcePlace source_place_of(const char *name)
{
    const char *function_end = strchrnul(name, '\n'), *file = function_end + (*function_end != '\0');
    const char *file_end = strchrnul(file, '\n');
    return (SourcePlace){name, file, function_end - name, file_end - file, (uint32_t)strtoul(file_end, NULL, 10)};
}

static guint frame_hash(gconstpointer key)
{
    const StackFrame *frame = key;
    if (frame->name)
        return g_str_hash(frame->name);
    return (guint)((frame->address + ((uint64_t)frame->module << 40)) * 0x9e3779b97f4a7c15 >> 32);
}

static gboolean frame_equal(gconstpointer left, gconstpointer right)
{
    const StackFrame *a = left, *b = right;
    return a->kind == b->kind && a->module == b->module && a->address == b->address && g_strcmp0(a->name, b->name) == 0;
}

static void module_clear(gpointer module)
{
    g_free(((StackModule *)module)->path);
}

static void event_stacks_free(gpointer data)
{
    EventStacks *event = data;
    g_free(event->event);
    g_array_unref(event->stacks);
    g_array_unref(event->frames);
    g_clear_pointer(&event->calls, g_array_unref);
    g_array_unref(event->dropped);
    g_free(event);
}

Stacks *stacks_new(void)
{
    Stacks *stacks = g_new0(Stacks, 1);
    stacks->modules = g_array_new(FALSE, FALSE, sizeof(StackModule));
    g_array_set_clear_func(stacks->modules, module_clear);
    stacks->frames = g_ptr_array_new();
    stacks->frame_blocks = g_ptr_array_new_with_free_func(g_free);
    stacks->names = g_string_chunk_new(NAMES_BLOCK_BYTES);
    stacks->events = g_ptr_array_new_with_free_func(event_stacks_free);
    stacks->module_numbers = g_hash_table_new_full(build_id_hash, build_id_equal, g_free, NULL);
    stacks->frame_numbers = g_hash_table_new(frame_hash, frame_equal);
    return stacks;
}

void stacks_free(Stacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->module_numbers);
    g_hash_table_unref(stacks->frame_numbers);
    g_array_unref(stacks->modules);
    g_ptr_array_unref(stacks->frames);
    g_ptr_array_unref(stacks->frame_blocks);
    g_string_chunk_free(stacks->names);
    g_ptr_array_unref(stacks->events);
    g_free(stacks);
}

uint32_t stacks_module(Stacks *stacks, const BuildId *id, const char *path)
{
    gpointer number;
    if (g_hash_table_lookup_extended(stacks->module_numbers, id, NULL, &number))
        return GPOINTER_TO_UINT(number);
    StackModule module = {.id = *id};
    batch_set_text(&module.path, path);
    g_hash_table_insert(stacks->module_numbers, g_memdup2(id, sizeof *id), GUINT_TO_POINTER(stacks->modules->len));
    g_array_append_val(stacks->modules, module);
    return stacks->modules->len - 1;
}

static uint32_t append_frame(Stacks *stacks, StackFrame frame)
{
    guint number = stacks->frames->len;
    if (number % FRAMES_PER_BLOCK == 0)
        g_ptr_array_add(stacks->frame_blocks, g_new(StackFrame, FRAMES_PER_BLOCK));
    StackFrame *block = stacks->frame_blocks->pdata[number / FRAMES_PER_BLOCK];
    block[number % FRAMES_PER_BLOCK] = frame;
    g_ptr_array_add(stacks->frames, &block[number % FRAMES_PER_BLOCK]);
    return number;
}

static uint32_t intern_frame(Stacks *stacks, StackFrame frame)
{
    gpointer known;
    if (g_hash_table_lookup_extended(stacks->frame_numbers, &frame, NULL, &known))
        return GPOINTER_TO_UINT(known);
    frame.name = frame.name ? g_string_chunk_insert(stacks->names, frame.name) : NULL;
    uint32_t number = append_frame(stacks, frame);
    g_hash_table_insert(stacks->frame_numbers, stacks->frames->pdata[number], GUINT_TO_POINTER(number));
    stacks->indexed_frames += stacks->indexed_frames == number;
    return number;
}

uint32_t stacks_new_native_frame(Stacks *stacks, uint32_t module, uint64_t address)
{
    return append_frame(stacks, (StackFrame){.kind = FRAME_NATIVE, .module = module, .address = address});
}

uint32_t stacks_native_frame(Stacks *stacks, uint32_t module, uint64_t address)
{
    for (guint *next = &stacks->indexed_frames; *next < stacks->frames->len; ++*next)
        g_hash_table_insert(stacks->frame_numbers, stacks->frames->pdata[*next], GUINT_TO_POINTER(*next));
    return intern_frame(stacks, (StackFrame){.kind = FRAME_NATIVE, .module = module, .address = address});
}

uint32_t stacks_named_frame(Stacks *stacks, FrameKind kind, const char *name)
{
    gpointer number;
    if (g_hash_table_lookup_extended(stacks->frame_numbers, &(StackFrame){.kind = kind, .name = (char *)name}, NULL,
                                     &number))
        return GPOINTER_TO_UINT(number);
    g_autofree char *valid = NULL;
    batch_set_text(&valid, name);
    return intern_frame(stacks, (StackFrame){.kind = kind, .name = valid});
}

EventStacks *stacks_event(Stacks *stacks, const char *name)
{
    for (guint i = 0; i < stacks->events->len; i++) {
        EventStacks *event = stacks->events->pdata[i];
        if (strcmp(event->event, name) == 0)
            return event;
    }
    EventStacks *event = g_new0(EventStacks, 1);
    batch_set_text(&event->event, name);
    event->stacks = g_array_new(FALSE, FALSE, sizeof(Stack));
    event->frames = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    event->dropped = tally_new();
    g_ptr_array_add(stacks->events, event);
    return event;
}

void event_stacks_add(EventStacks *event, const uint32_t *frames, Stack stack)
{
    stack.first = event->frames->len;
    g_array_append_vals(event->frames, frames, stack.depth);
    g_array_append_val(event->stacks, stack);
}
