/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* CPython's frames are a list in its heap, in runs: one for each call of the eval loop. Every such call also keeps a
 * record on the C stack, here called the run's anchor. The native frame that holds an anchor is replaced by that run,
 * so no symbol has to say where the eval loop's code is. */
#include "python_code.h"

enum { MAX_THREADS = 8192, MAX_INTERPRETERS = 64, REMEMBERED = 8192 };

/* A hint, which another key may push out or tear: a process's file and _PyRuntime, or a thread's PyThreadState. */
typedef struct {
    u64 key, address, file;
} Hint;

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, REMEMBERED);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(Hint));
} python_hints SEC(".maps");

INLINE Hint *hint_for(u64 key)
{
    u32 index = key % REMEMBERED;
    return bpf_map_lookup_elem(&python_hints, &index);
}

INLINE u64 read_pointer(Unwinder *u, u64 address)
{
    return read_link(u, address, sizeof(u64)) ? u->runtime.read.words[0] : 0;
}

/* Moves on from state->thread, unless that is this thread's and is running some code. */
static long try_thread(__attribute__((unused)) u64 index, void *context)
{
    Unwinder *u = *(Unwinder **)context;
    const PythonLayout *layout = python_layout(u);
    PythonState *state = python_state(u);
    if (state->threads++ >= MAX_THREADS) {
        state->has_lost_frames = true;
        state->threads = MAX_THREADS;
        return 1;
    }
    if (!read_link(u, state->thread, layout->thread_id + sizeof(u64)))
        return 1;
    u64 next = READ_FIELD(u64, u, PY_THREAD_NEXT);
    if (READ_FIELD(u64, u, layout->thread_id) == u->runtime.thread_pointer &&
        READ_FIELD(u64, u, PY_THREAD_INTERPRETER) == state->interpreter) {
        state->cframe = READ_FIELD(u64, u, layout->thread_cframe);
        state->frame = layout->thread_frame ? READ_FIELD(u64, u, layout->thread_frame)
                                            : read_pointer(u, state->cframe + layout->cframe_frame);
    }
    if (state->frame || !next)
        return 1;
    state->thread = next;
    return 0;
}

/* Looks for this thread's frames in one interpreter. The newest comes first, as it does on a thread's stack. */
INLINE void search_interpreter(Unwinder *u, PythonState *state, const PythonLayout *layout)
{
    u64 key = hash_in(hash_in(u->runtime.process, state->interpreter), u->runtime.thread_pointer);
    Hint *hint = hint_for(key);
    state->frame = 0;
    if (hint && hint->key == key) {
        u8 had_lost_frames = state->has_lost_frames;
        state->thread = hint->address;
        repeat(1, try_thread, &u);
        state->has_lost_frames = had_lost_frames;
    }
    if (!state->frame) {
        state->thread = read_pointer(u, state->interpreter + layout->first_thread);
        repeat(MAX_THREADS + 1, try_thread, &u);
        if (hint && state->frame)
            *hint = (Hint){.key = key, .address = state->thread};
    }
    state->interpreter =
        ++state->interpreters < MAX_INTERPRETERS ? read_pointer(u, state->interpreter + layout->next_interpreter) : 0;
    state->anchor = state->frame;
    state->phase = state->frame ? PHASE_FIND_ANCHOR : PHASE_FIND_THREAD;
}

GLOBAL u64 python_find_runtime(Unwinder *u)
{
    if (!u)
        return 0;
    const PythonFacts *facts = FACTS_OF(PythonFacts, u, RUNTIME_PYTHON);
    u64 offset = LOCATION_OFFSET(u->location), distance = 0;
    for (u32 i = 0; i < PYTHON_MAX_SEGMENTS; i++) {
        if (i < facts->segment_count && facts->segments[i].offset <= offset)
            distance = facts->segments[i].distance;
    }
    u64 runtime = u->reg[DWARF_RIP] - !u->is_exact - offset + distance;
    Hint *hint = hint_for(u->runtime.process);
    if (hint && (hint->key != u->runtime.process || hint->file != LOCATION_FILE(u->location)))
        *hint = (Hint){u->runtime.process, runtime, LOCATION_FILE(u->location)};
    return runtime;
}

/* Until 3.11 the anchor is the next CFrame. Since then it is the frame that ends the run, which state->anchor goes to.
 */
INLINE void find_anchor(Unwinder *u, PythonState *state, const PythonLayout *layout)
{
    state->phase = PHASE_FIND_THREAD;
    if (layout->minor >= 12) {
        if (!read_frame(u, layout, state->anchor))
            return;
        bool is_anchor = READ_FIELD(u8, u, layout->frame_owner) >= PY_OWNED_BY_LOOP;
        if (!is_anchor)
            state->anchor = READ_FIELD(u64, u, layout->frame_previous);
        /* The stack will be cut before this run ends, so its frames just follow those so far. */
        if (++state->frames > 2 * WALK_MAX_FRAMES)
            state->native_end = WALK_TOO_DEEP;
        state->phase = is_anchor || state->native_end ? PHASE_AWAIT_ANCHOR : PHASE_FIND_ANCHOR;
    } else if (read_link(u, state->cframe, layout->cframe_previous + sizeof(u64))) {
        state->anchor = state->cframe;
        state->cframe = READ_FIELD(u64, u, layout->cframe_previous);
        if (layout->minor == 11)
            state->frame = READ_FIELD(u64, u, layout->cframe_frame);
        if (state->cframe)
            state->phase = PHASE_AWAIT_ANCHOR;
        else if (layout->minor == 10) /* a call is between pushing or popping its CFrame and its frame */
            state->phase = PHASE_RECORD;
    }
}

/* Returns whether the last native frame held the anchor, and if it was CPython's own, takes it back. Signal handlers
 * and fibers run on other stacks, which may lie on either side. */
INLINE bool has_passed_anchor(Unwinder *u, PythonState *state)
{
    u64 sp = u->reg[DWARF_RSP];
    if (state->last.sp && state->last.sp <= state->anchor && state->anchor < sp) {
        if (state->last.is_cpython && u->record.depth == state->last.depth + 1) {
            u->record.depth = state->last.depth;
            u->record.id = state->last.id;
        }
        state->last.sp = 0;
        return true;
    }
    state->last.sp = sp;
    state->last.id = u->record.id;
    state->last.depth = u->record.depth;
    state->last.is_cpython = LOCATION_FILE(u->location) == u->runtime.facts[RUNTIME_PYTHON].file;
    return false;
}

/* Records state->frame, and moves to the one that called it. */
INLINE int record_frame(Unwinder *u, PythonState *state, const PythonLayout *layout)
{
    bool ends_run = true, is_shown = true;
    state->key = state->detail = 0;
    if (read_frame(u, layout, state->frame)) {
        u8 owner = layout->frame_owner ? READ_FIELD(u8, u, layout->frame_owner) : 0;
        ends_run = layout->minor >= 12   ? owner >= PY_OWNED_BY_LOOP
                   : layout->minor == 11 ? READ_FIELD(u8, u, layout->frame_is_entry)
                                         : true;
        state->frame = READ_FIELD(u64, u, layout->frame_previous);
        is_shown = owner < PY_OWNED_BY_LOOP && describe_code(u, state, layout, owner);
    } else {
        state->frame = 0;
    }
    if (!state->frame)
        state->phase = PHASE_FIND_THREAD;
    else if (ends_run)
        state->phase = PHASE_FIND_ANCHOR;
    state->anchor = state->frame;
    return !is_shown || runtime_record(u, RUNTIME_PYTHON, state->detail, state->key) ? WALK_GOES_ON : WALK_TOO_DEEP;
}

/* Does one bounded piece of work, and has the same native frame offered again until there is none left. */
GLOBAL int python_step(Unwinder *u)
{
    if (!u)
        return WALK_NATIVE;
    PythonState *state = python_state(u);
    const PythonLayout *layout = python_layout(u);
    switch (state->phase) {
    case PHASE_START:
        state->interpreter =
            read_pointer(u, (state->runtime ? state->runtime : python_find_runtime(u)) + layout->first_interpreter);
        state->phase = PHASE_FIND_THREAD;
        return WALK_GOES_ON;
    case PHASE_FIND_THREAD:
        if (!state->interpreter)
            return state->native_end ? (int)state->native_end : WALK_NATIVE;
        search_interpreter(u, state, layout);
        return WALK_GOES_ON;
    case PHASE_FIND_ANCHOR:
        find_anchor(u, state, layout);
        return WALK_GOES_ON;
    case PHASE_AWAIT_ANCHOR:
        if (!state->native_end && !has_passed_anchor(u, state))
            return WALK_NATIVE;
        state->phase = PHASE_RECORD;
        __attribute__((fallthrough));
    default:
        return record_frame(u, state, layout);
    }
}

INLINE bool is_active(const Unwinder *u)
{
    return u->runtime.active >> RUNTIME_PYTHON & 1;
}

/* The Python frames do not depend on the native ones, so they still follow where those are lost. A stack that has lost
 * Python frames does not pass for complete. */
GLOBAL int python_end(Unwinder *u, int end)
{
    if (!u || end == WALK_TOO_DEEP || !(u->runtime.wanted >> RUNTIME_PYTHON & 1))
        return end;
    PythonState *state = python_state(u);
    if (end == WALK_COMPLETE)
        return is_active(u) && state->has_lost_frames ? WALK_UNREADABLE : end;
    if (!is_active(u)) {
        const Hint *hint = hint_for(u->runtime.process);
        if (!hint || hint->key != u->runtime.process)
            return end;
        u->location = LOCATION(hint->file, 0);
        runtimes_enter_file(u);
        if (!is_active(u))
            return end;
        state->runtime = hint->address;
    }
    if (state->native_end)
        return end;
    state->native_end = end;
    return WALK_GOES_ON;
}
