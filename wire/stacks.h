/* Call stacks with their weights, for each event that was sampled. */
#pragma once

#include "base/build_id.h"

enum { STACK_MAX_DEPTH = 512, STACKS_MAX_EVENTS = 64 };

/* The two events whose values are nanoseconds. Any other is a counter, named as libpfm4 names it. */
#define EVENT_CPU "cpu"
#define EVENT_OFF_CPU "off-cpu"

/* The numbers of these two are part of the wire format. */
typedef enum {
    FRAME_NATIVE = 0, /* an address in a module */
    FRAME_KERNEL = 1, /* a kernel function, named on the host */
    FRAME_NAMED = 2,  /* other code that only the host can name, such as "[jit]" */
    /* The names of these are SourcePlaces. */
    FRAME_PYTHON = 3,
    FRAME_JAVA = 4,
    FRAME_JAVASCRIPT = 5,
    FRAME_JIT = 6, /* of any other runtime, by its perf map or jitdump */
    FRAME_KINDS,
} FrameKind;

/* "python", "java", "javascript" or "jit"; NULL for the other kinds. */
const char *frame_kind_runtime(FrameKind kind);

/* As a frame's name, it is the function, the file and the line number, with a newline between each two. */
typedef struct {
    const char *function, *file; /* in the name, so not ended by a NUL */
    size_t function_length, file_length;
    uint32_t line; /* 0 if unknown */
} SourcePlace;

/* Keeps the start of a very long function's name, and the end of a very long path. */
void source_place_append(GString *name, const char *function, const char *file, uint32_t line);
/* Takes any text. */
SourcePlace source_place_of(const char *name);

typedef enum {
    STACK_COMPLETE = 0,   /* it reaches its thread's root */
    STACK_NOT_LOADED = 1, /* the last frame's unwind table was not loaded yet */
    STACK_NO_RULE = 2,    /* the last frame has no unwind rule that can be followed */
    STACK_UNREADABLE = 3, /* the stack's memory was absent, or led outside any code */
    STACK_TOO_DEEP = 4,
    STACK_ENDS,
} StackEnd;

/* A short lower-case phrase for people. */
const char *stack_end_name(StackEnd end);

typedef struct {
    BuildId id;
    char *path; /* where the host found it; a hint for people, never opened */
} StackModule;

typedef struct {
    FrameKind kind;
    uint32_t module; /* native frames: an index into Stacks.modules */
    /* Native frames: the ELF virtual address to look up, as it is. In a caller, it lies inside the call. */
    uint64_t address;
    char *name; /* NULL in native frames */
} StackFrame;

typedef struct {
    uint32_t first, depth; /* its frames are EventStacks.frames[first] and on, leaf first; depth is at least 1 */
    StackEnd end;
    uint64_t samples;
    uint64_t value; /* nanoseconds, or a counter's events, already scaled for the rate and for multiplexing */
} Stack;

/* A node of a tree of calls. Node 0 is the root, which has no frame, and a caller comes before its callees. */
typedef struct {
    uint32_t caller, frame;
} StackCall;

typedef struct {
    char *event;
    GArray *stacks;  /* Stack; equal ones may repeat */
    GArray *frames;  /* uint32_t: indexes into Stacks.frames */
    GArray *dropped; /* Tally of the samples that gave no stack */
    /* StackCall, or NULL. batch_decode_as_trees fills it in place of frames, and a stack's first is then its leaf here.
     */
    GArray *calls;
} EventStacks;

/* Read the arrays freely, and add to them through the functions below. */
typedef struct {
    GArray *modules;   /* StackModule, each build-id once */
    GPtrArray *frames; /* StackFrame, each once */
    GPtrArray *events; /* EventStacks, each event once */
    GHashTable *module_numbers, *frame_numbers;
    GPtrArray *frame_blocks; /* own the frames */
    GStringChunk *names;
    guint indexed_frames; /* later native ones are not in frame_numbers yet */
} Stacks;

Stacks *stacks_new(void);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

/* These find or add, and return an index. Text is made valid as by batch_set_text. */
uint32_t stacks_module(Stacks *stacks, const BuildId *id, const char *path);
uint32_t stacks_native_frame(Stacks *stacks, uint32_t module, uint64_t address);
uint32_t stacks_named_frame(Stacks *stacks, FrameKind kind, const char *name);
/* The same, but quicker, for a frame that the caller knows to be new. */
uint32_t stacks_new_native_frame(Stacks *stacks, uint32_t module, uint64_t address);
/* Finds or adds. The result belongs to stacks. */
EventStacks *stacks_event(Stacks *stacks, const char *name);

/* Appends a stack of stack.depth frames, leaf first. stack.first is ignored. */
void event_stacks_add(EventStacks *event, const uint32_t *frames, Stack stack);

static inline const uint32_t *stack_frames(const EventStacks *event, const Stack *stack)
{
    return &g_array_index(event->frames, uint32_t, stack->first);
}
