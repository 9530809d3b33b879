/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The unwinder's side of runtime.h, and the list of modules. */
#pragma once

#include "runtime.h"

/* Starts a sample. u->runtime.wanted and process must be set. */
int runtimes_begin(Unwinder *u);
/* Takes the facts of the file of u->location, or announces the process. */
int runtimes_enter_file(Unwinder *u);

int hotspot_step(Unwinder *u);
int python_step(Unwinder *u);
int python_end(Unwinder *u, int end);
int go_step(Unwinder *u);
int v8_step(Unwinder *u);
int jit_step(Unwinder *u);

#define OFFER(kind, step)                                                                                              \
    if (end == WALK_NATIVE && u->runtime.active >> (kind) & 1)                                                         \
    end = step(u)

/* Offers the frame to the modules. */
INLINE int runtimes_step(Unwinder *u)
{
    if (LOCATION_FILE(u->location) != u->runtime.file)
        runtimes_enter_file(u);
    int end = WALK_NATIVE;
    if (!u->runtime.active)
        return end;
    OFFER(RUNTIME_PYTHON, python_step);
    OFFER(RUNTIME_GO, go_step);
    OFFER(RUNTIME_JAVA, hotspot_step);
    OFFER(RUNTIME_NODE, v8_step);
    OFFER(RUNTIME_PERF_MAP, jit_step);
    return end;
}

/* Gets the end of a walk, and returns WALK_GOES_ON if a module still has frames to add. */
INLINE int runtimes_end(Unwinder *u, int end)
{
    return python_end(u, end);
}
