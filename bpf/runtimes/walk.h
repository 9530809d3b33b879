/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The runtimes' part of an Unwinder. */
#pragma once

#include "../platform.h"
#include "shared.h"

enum { RUNTIME_STATE_WORDS = 20, RUNTIME_READ_BYTES = 256 };

typedef struct {
    u64 process;        /* its key */
    u64 thread_pointer; /* the base of the thread's own storage, which is also pthread_self() */
    u32 wanted;         /* a bit for each runtime that is switched on */
    u32 active;         /* and for each of those that has its facts */
    u32 file;           /* the last frame's */
    u32 frames;         /* how many the runtimes have recorded */
    u32 is_announced;
    u64 noted_bytes;
    u32 region; /* of the last read */
    RuntimeFacts facts[RUNTIMES];
    u64 state[RUNTIMES][RUNTIME_STATE_WORDS];
    union {
        u8 bytes[RUNTIME_READ_BYTES];
        u64 words[RUNTIME_READ_BYTES / sizeof(u64)];
    } read;
    NoteRecord note;
} RuntimeWalk;
