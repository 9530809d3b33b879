/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ring buffer through which every record reaches the sampler. */
#pragma once

#include "platform.h"

enum { RING_BYTES = 4 << 20 };

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
};

/* Weak, so that each source file can define it and the linker keeps one. */
struct ring records __weak SEC(".maps");
