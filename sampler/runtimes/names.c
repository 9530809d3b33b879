#include "sampler/runtimes/names.h"

#include <string.h>

/* Twice what the deepest stacks of real programs need. */
enum { MAX_TEXT_BYTES = 128 << 10 };

void frame_names_begin(FrameNames *names, const StackRecord *record)
{
    memcpy(&names->record, record, offsetof(StackRecord, frames) + record->kernel_depth * sizeof(Location));
    names->record.depth = record->kernel_depth;
    g_string_truncate(names->text, 0);
}

bool frame_names_are_full(const FrameNames *names)
{
    return names->record.depth >= WALK_MAX_FRAMES || names->text->len >= MAX_TEXT_BYTES;
}

void frame_names_add_location(FrameNames *names, Location location)
{
    if (!frame_names_are_full(names))
        names->record.frames[names->record.depth++] = location;
    else
        names->record.end = WALK_TOO_DEEP;
}

/* Adds a frame whose name is the text that comes next. False if there is no room. */
static bool begin_name(FrameNames *names)
{
    bool has_room = !frame_names_are_full(names);
    frame_names_add_location(names, RUNTIME_WORD(names->kind, names->text->len));
    return has_room;
}

void frame_names_add(FrameNames *names, const char *function, const char *file, uint32_t line)
{
    if (begin_name(names)) {
        source_place_append(names->text, function, file, line);
        g_string_append_c(names->text, '\0');
    }
}

void frame_names_repeat(FrameNames *names, const char *name)
{
    if (begin_name(names))
        g_string_append_len(names->text, name, (gssize)strlen(name) + 1);
}

const StackRecord *frame_names_finish(FrameNames *names, size_t *size)
{
    size_t record_size = offsetof(StackRecord, frames) + names->record.depth * sizeof(Location);
    g_string_prepend_len(names->text, (const char *)&names->record, (gssize)record_size);
    *size = names->text->len;
    return (const StackRecord *)names->text->str;
}
