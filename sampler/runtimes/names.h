/* A stack whose runtime frames have been named. It is a StackRecord followed by text, in which a RUNTIME_WORD stands
 * alone, and holds a FrameKind and the offset of the frame's name in that text. */
#pragma once

#include <bpf_runtimes/shared.h>
#include <bpf_shared.h>

#include "wire/stacks.h"

typedef struct {
    StackRecord record;
    GString *text;
    FrameKind kind; /* of the frames that are added next */
} FrameNames;

/* For modules. The text is copied, and cut if it is very long. file is "" and line 0 if they are unknown. */
void frame_names_add(FrameNames *names, const char *function, const char *file, uint32_t line);

/* Starts over, with the record's kernel frames. */
void frame_names_begin(FrameNames *names, const StackRecord *record);
/* Adds a name that frame_names_add has made before. */
void frame_names_repeat(FrameNames *names, const char *name);
void frame_names_add_location(FrameNames *names, Location location);
/* Any further frames are left out, and the stack is too deep. */
bool frame_names_are_full(const FrameNames *names);
/* The result lasts until the next beginning. */
const StackRecord *frame_names_finish(FrameNames *names, size_t *size);

static inline const char *frame_name_in(const StackRecord *record, uint64_t word)
{
    return (const char *)&record->frames[record->depth] + (word & RUNTIME_DETAIL_MASK);
}
