#include "sampler/stack_frames.h"

#include <string.h>

#include "sampler/runtimes/names.h"
#include "wire/batch.h"

_Static_assert((int)WALK_MAX_FRAMES <= STACK_MAX_DEPTH && (int)WALK_GOES_ON == STACK_ENDS &&
                   (int)WALK_NOT_LOADED == STACK_NOT_LOADED && (int)WALK_NO_RULE == STACK_NO_RULE &&
                   (int)WALK_TOO_DEEP == STACK_TOO_DEEP,
               "copied");

typedef struct {
    uint32_t frames[STACK_MAX_DEPTH], depth;
} Frames;

/* A run of frames that have no names of their own is shown as one. */
static void add_unnamed(Frames *out, Stacks *stacks, FrameKind kind, const char *name)
{
    uint32_t frame = stacks_named_frame(stacks, kind, name);
    if (!out->depth || out->frames[out->depth - 1] != frame)
        out->frames[out->depth++] = frame;
}

/* A wait's stack is taken inside the scheduler's tracepoint, whose frames are only ours. */
static unsigned first_kernel_frame(const StackRecord *record, KernelSymbols *symbols)
{
    for (unsigned i = 0; record->slot == SLOT_OFF_CPU && i < record->kernel_depth; i++) {
        if (g_strcmp0(kernel_symbols_name(symbols, record->frames[i] - 1), "__schedule") == 0)
            return i;
    }
    return 0;
}

static void add_kernel_frames(Frames *out, Stacks *stacks, const StackRecord *record, KernelSymbols *symbols)
{
    for (unsigned i = first_kernel_frame(record, symbols); i < record->kernel_depth; i++) {
        const char *name = kernel_symbols_name(symbols, record->frames[i] - (i > 0));
        if (name)
            out->frames[out->depth++] = stacks_named_frame(stacks, FRAME_KERNEL, name);
        else
            add_unnamed(out, stacks, FRAME_KERNEL, "[kernel]");
    }
}

static void add_user_frames(Frames *out, Stacks *stacks, const StackRecord *record, CodeFiles *files)
{
    const CodeFile *last = NULL;
    uint32_t module = 0;
    for (unsigned i = record->kernel_depth; i < record->depth; i++) {
        Location location = record->frames[i];
        if (IS_RUNTIME_WORD(location)) {
            out->frames[out->depth++] =
                stacks_named_frame(stacks, RUNTIME_WORD_KIND(location), frame_name_in(record, location));
            continue;
        }
        const CodeFile *file = code_files_use(files, LOCATION_FILE(location));
        uint64_t address = file && !code_file_problem(file) ? code_file_address(file, LOCATION_OFFSET(location)) : 0;
        if (!address) {
            add_unnamed(out, stacks, FRAME_NAMED, LOCATION_FILE(location) == FILE_ANONYMOUS ? "[jit]" : "[unknown]");
            continue;
        }
        if (file != last)
            module = stacks_module(stacks, code_file_id(file), code_file_path(file));
        last = file;
        out->frames[out->depth++] = stacks_native_frame(stacks, module, address);
    }
}

void stack_frames_add(Stacks *stacks, const char *event, const StackRecord *record, Stack weights, CodeFiles *files,
                      KernelSymbols *symbols)
{
    Frames out;
    out.depth = 0;
    add_kernel_frames(&out, stacks, record, symbols);
    add_user_frames(&out, stacks, record, files);
    weights.depth = out.depth;
    weights.end = MIN(record->end, STACK_TOO_DEEP);
    if (out.depth)
        event_stacks_add(stacks_event(stacks, event), out.frames, weights);
    else
        tally_add(stacks_event(stacks, event)->dropped, "the stack's first frame was in no mapping", weights.samples);
}
