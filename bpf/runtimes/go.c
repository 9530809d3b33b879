/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Go's frames are native ones, with unwind tables made from Go's own. This module only finds the way back from a
 * thread's own stack to its goroutine's, where the frame pointer does not lead there. */
#include "go_shared.h"
#include "runtime.h"

/* In words: fields of runtime.g and runtime.m. A gobuf lost a word in Go 1.25, which moved m.curg and g.sched.bp. */
enum {
    G_STACK_LOW,
    G_STACK_HIGH,
    G_M = 6,
    G_SCHED_SP,
    G_SCHED_PC,
    G_SCHED_BP = 12,
    G_WORDS = 14,
    M_G0 = 0,
    M_CURG = 23
};
/* In bytes, from the stack pointer: cgocallback's frame with its return address, and what a frameless asmcgocall saves.
 */
enum { CALLBACK_FRAME = 40, SAVED_DEPTH = 40, SAVED_G = 48 };
enum { DWARF_R14 = 14 };

typedef struct {
    u64 suspended_sp; /* where the goroutine called the C code that has called back */
    u64 sp, pc, bp;   /* the running goroutine's, as it left them */
} GoState;

/* Fills the state's registers, if g0 is this thread's own and the thread is working for a goroutine. The structures
 * point at each other, which is what shows that a guess at them is right. */
GLOBAL int go_find_goroutine(Unwinder *u, u64 g0)
{
    if (!u || !runtime_read(u, g0, G_WORDS * sizeof(u64)))
        return false;
    const u64 *words = u->runtime.read.words;
    u64 m = words[G_M];
    if (u->reg[DWARF_RSP] < words[G_STACK_LOW] || u->reg[DWARF_RSP] > words[G_STACK_HIGH] ||
        !runtime_read(u, m, (M_CURG + 2) * sizeof(u64)) || words[M_G0] != g0)
        return false;
    u64 newer = words[M_CURG], older = words[M_CURG + 1];
    bool is_newer = runtime_read(u, newer, G_WORDS * sizeof(u64)) && words[G_M] == m;
    if (!is_newer && !(runtime_read(u, older, G_WORDS * sizeof(u64)) && words[G_M] == m))
        return false;
    GoState *state = STATE_OF(GoState, u, RUNTIME_GO);
    state->sp = words[G_SCHED_SP];
    state->pc = words[G_SCHED_PC];
    state->bp = is_newer ? words[G_SCHED_BP] : words[G_SCHED_BP + 1];
    return state->sp != 0;
}

/* Go code keeps g in r14. Other code may use that, but g is also in thread-local storage, usually its last word. */
INLINE bool find_goroutine(Unwinder *u)
{
    return go_find_goroutine(u, u->reg[DWARF_R14]) ||
           (runtime_read(u, u->runtime.thread_pointer - sizeof(u64), sizeof(u64)) &&
            go_find_goroutine(u, u->runtime.read.words[0]));
}

/* Records the switching function's frame, and moves to its caller's. */
INLINE int cross(Unwinder *u, u64 pc, u64 sp, u64 bp)
{
    if (unwind_is_full(u))
        return WALK_TOO_DEEP;
    unwind_append(u, u->location);
    return runtime_return_to(u, pc, sp, bp);
}

/* The same, given the stack pointer that it had before it switched. */
INLINE int cross_from(Unwinder *u, u64 sp, bool is_frameless)
{
    u64 bp = u->reg[DWARF_RBP];
    if (!is_frameless) {
        if (!unwind_read(u, sp))
            return WALK_NATIVE;
        bp = u->word;
        sp += sizeof(u64);
    }
    return unwind_read(u, sp) ? cross(u, u->word, sp + sizeof(u64), bp) : WALK_NATIVE;
}

/* It saves a distance from the top of the goroutine's stack, which a callback can move. 0 if that cannot be read. */
INLINE u64 sp_saved_by_asmcgocall(Unwinder *u)
{
    if (!unwind_read(u, u->reg[DWARF_RSP] + SAVED_DEPTH))
        return 0;
    u64 depth = u->word;
    if (!unwind_read(u, u->reg[DWARF_RSP] + SAVED_G))
        return 0;
    if (!u->word) /* it was on the thread's stack already */
        return depth;
    return runtime_read(u, u->word, G_WORDS * sizeof(u64)) ? u->runtime.read.words[G_STACK_HIGH] - depth : 0;
}

INLINE bool is_in(const Unwinder *u, const GoFacts *facts, GoSwitch function)
{
    return LOCATION_OFFSET(u->location) - facts->switches[function].offset < facts->switches[function].size;
}

GLOBAL int go_step(Unwinder *u)
{
    /* A function that was itself interrupted may or may not have switched yet. */
    if (!u || u->is_exact || LOCATION_FILE(u->location) != u->runtime.facts[RUNTIME_GO].file)
        return WALK_NATIVE;
    const GoFacts *facts = FACTS_OF(GoFacts, u, RUNTIME_GO);
    GoState *state = STATE_OF(GoState, u, RUNTIME_GO);
    u64 sp = 0;
    if (is_in(u, facts, GO_CGOCALLBACK)) {
        state->suspended_sp = u->reg[DWARF_RSP] + CALLBACK_FRAME;
    } else if (is_in(u, facts, GO_ASMCGOCALL)) {
        /* The rbp that the C code has kept is stale if the callback made the goroutine's stack grow. */
        sp = facts->is_frameless ? sp_saved_by_asmcgocall(u) : state->suspended_sp;
        state->suspended_sp = 0;
    } else if (is_in(u, facts, GO_SYSTEMSTACK)) {
        sp = facts->is_frameless && find_goroutine(u) ? state->sp : 0;
    } else if (is_in(u, facts, GO_MORESTACK) && find_goroutine(u)) {
        return cross(u, state->pc, state->sp, state->bp);
    }
    return sp ? cross_from(u, sp, facts->is_frameless) : WALK_NATIVE;
}
