/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ring buffer through which every record reaches the sampler. */
#pragma once

#include "platform.h"
#include "shared.h"

enum { RING_BYTES = 4 << 20, MAX_PATH_STEPS = 64 };

struct ring {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
};

/* Weak, so that each source file can define it and the linker keeps one. */
struct ring records __weak SEC(".maps");

/* The sampler reads on a timer, and is woken only when the buffer fills faster than that. */
INLINE bool records_send(void *record, u64 size, u64 room)
{
    bool filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) > RING_BYTES / 4;
    __asm__ volatile("" : "+r"(size));
    return size <= room &&
           !bpf_ringbuf_output(&records, record, size, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Puts a slash and a name in front of a record's path. False if there is no room. */
INLINE bool path_prepend(char *path, u32 *start, const void *name, u32 length)
{
    if (length >= *start)
        return false;
    *start -= length + 1;
    char *slash = path + wrap(*start, PATH_MAX_BYTES);
    *slash = '/';
    bpf_probe_read_kernel(slash + 1, wrap(length, NAME_MAX_BYTES), name);
    return true;
}
