/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The thread that is being sampled. It is the current one, except in a second copy of the programs that the sampler
 * loads to take the stacks of threads that are asleep (waits.c). */
#pragma once

#include "kernel.h"
#include "shared.h"

/* The verifier drops the code for the other case. */
extern const volatile bool for_sleepers;

typedef struct {
    u64 size; /* 0 if it could not be read */
    u8 bytes[2 * PAGE_BYTES];
} PageCopy;

extern Sleeper sleeper;

struct page_map {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 512);
    __type(key, PageKey);
    __type(value, PageCopy);
};

struct page_map sleeper_pages __weak SEC(".maps");

/* For BPF_CORE_READ. */
INLINE struct task_struct *thread_task(void)
{
    return (void *)(for_sleepers ? sleeper.task : bpf_get_current_task());
}

INLINE bool sleeper_read(void *to, u64 size, u64 address)
{
    u64 offset = wrap(address, PAGE_BYTES);
    sleeper.sought.address = (address - offset) | (offset + size > PAGE_BYTES);
    const PageCopy *copy = bpf_map_lookup_elem(&sleeper_pages, &sleeper.sought);
    if (!copy && !sleeper.missed.address)
        sleeper.missed = sleeper.sought;
    return copy && offset + size <= copy->size && bpf_probe_read_kernel(to, size, copy->bytes + offset) == 0;
}

/* At most a page's worth. In the current thread, it fails on a page that is not resident, and never faults one in. */
#define thread_read(to, size, address)                                                                                 \
    (for_sleepers ? sleeper_read(to, size, address) : bpf_probe_read_user(to, size, (const void *)(address)) == 0)
