/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* All code that V8 generates keeps a frame pointer, whether it lies in the heap or, as the interpreter and the builtins
 * do, in the binary. A JavaScript frame of any tier has its context and its function just below that pointer. Any other
 * has twice its type's number in place of the context. */
#include "runtime.h"
#include "v8_shared.h"

enum { CONTEXT_SLOT = 8, FUNCTION_SLOT = 16 };

typedef struct {
    u64 function, shared, fingerprint; /* of the last JavaScript frame; shared is V8_FRAME_UNREADABLE if it was */
    u64 shared_map;                    /* once it has been checked */
} V8State;

/* While the collector moves an object, its old first word is its new address, with no tag. Returns the pointer. */
INLINE u64 read_object(Unwinder *u, u64 pointer, u32 size)
{
    if (!(pointer & V8_TAG) || !runtime_read(u, pointer - V8_TAG, size))
        return 0;
    u64 map = u->runtime.read.words[0];
    if (map & V8_TAG)
        return pointer;
    return runtime_read(u, map, size) ? map + V8_TAG : 0;
}

/* Fills in the rest of the state from its function. */
GLOBAL int v8_describe_function(Unwinder *u)
{
    if (!u)
        return 0;
    const V8Facts *facts = FACTS_OF(V8Facts, u, RUNTIME_NODE);
    V8State *state = STATE_OF(V8State, u, RUNTIME_NODE);
    state->shared = V8_FRAME_UNREADABLE;
    state->fingerprint = 0;
    if (!read_object(u, state->function, facts->function_shared + sizeof(u64)))
        return 0;
    u64 shared = read_object(u, READ_FIELD(u64, u, facts->function_shared), facts->shared_flags + sizeof(u64));
    if (!shared)
        return 0;
    u64 map = u->runtime.read.words[0];
    u64 fingerprint = v8_fingerprint(READ_FIELD(u64, u, facts->shared_name), READ_FIELD(u64, u, facts->shared_script),
                                     READ_FIELD(u32, u, facts->shared_flags + sizeof(u32)));
    if (map != state->shared_map &&
        (!runtime_read(u, map - V8_TAG + V8_MAP_TYPE, sizeof(u16)) || READ_FIELD(u16, u, 0) != facts->shared_type))
        return 0;
    state->shared_map = map;
    state->shared = shared;
    state->fingerprint = fingerprint;
    /* The sampler reads the name from the process, which may end or move it. */
    runtime_hurry(hash_in(hash_in(u->runtime.process, shared), fingerprint));
    return 0;
}

/* What a prologue has yet to push, or an epilogue has popped, is left over from other calls, and reads as 0. */
INLINE u64 read_slot(Unwinder *u, u64 below)
{
    u64 address = u->reg[DWARF_RBP] - below;
    return address >= u->reg[DWARF_RSP] && unwind_read(u, address) ? u->word : 0;
}

INLINE bool record_function(Unwinder *u, u64 function)
{
    V8State *state = STATE_OF(V8State, u, RUNTIME_NODE);
    if (function != state->function) {
        state->function = function;
        v8_describe_function(u);
    }
    return runtime_record(u, RUNTIME_NODE, state->fingerprint, state->shared);
}

INLINE bool record_other(Unwinder *u, u64 marker)
{
    const V8Facts *facts = FACTS_OF(V8Facts, u, RUNTIME_NODE);
    if (marker == 2 * (u64)facts->regexp_frame)
        return runtime_record(u, RUNTIME_NODE, 0, V8_FRAME_REGEXP);
    return marker != 2 * (u64)facts->wasm_frame || runtime_record(u, RUNTIME_NODE, 0, V8_FRAME_WASM);
}

GLOBAL int v8_step(Unwinder *u)
{
    if (!u || LOCATION_FILE(u->location) == FILE_NONE || !(u->known >> DWARF_RBP & 1) ||
        u->reg[DWARF_RBP] < u->reg[DWARF_RSP])
        return WALK_NATIVE;
    /* The builtins are the code that .eh_frame leaves out. */
    bool is_builtin = LOCATION_FILE(u->location) != FILE_ANONYMOUS;
    if (is_builtin && !unwind_lacks_rule(u))
        return WALK_NATIVE;
    u64 function = read_slot(u, FUNCTION_SLOT), context = read_slot(u, CONTEXT_SLOT);
    bool is_javascript = function & context & V8_TAG;
    if (unwind_is_full(u))
        return WALK_TOO_DEEP;
    /* An interrupted builtin often has no frame of its own, and runs in that of the function that it serves. */
    if (is_builtin && (u->is_exact || !is_javascript))
        unwind_append(u, u->location);
    if (!(is_javascript ? record_function(u, function) : record_other(u, context)))
        return WALK_TOO_DEEP;
    return runtime_follow_frame_pointer(u);
}
