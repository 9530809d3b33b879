/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Generated code that a perf map or a jitdump describes. A frame's value is its address. */
#include "runtime.h"

/* The code at an address can be replaced, so stacks are counted together only within these 67 ms. */
enum { PERIOD_BITS = 26 };

GLOBAL int jit_step(Unwinder *u)
{
    if (!u || LOCATION_FILE(u->location) != FILE_ANONYMOUS)
        return WALK_NATIVE;
    if (!runtime_record(u, RUNTIME_PERF_MAP, u->record.time_ns >> PERIOD_BITS, u->reg[DWARF_RIP] - !u->is_exact))
        return WALK_TOO_DEEP;
    return runtime_follow_frame_pointer(u);
}
