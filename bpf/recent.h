/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What each CPU remembers of the processes that it last sampled. Between two samples a program pushes the kernel's
 * structures and our maps out of the caches, and each costs some 300 ns to fetch again. Here the answers lie together.
 *
 * A stamp is a hash of all that its part depends on. Each includes controls.generation, so none outlasts a second. */
#pragma once

#include "kernel.h"
#include "space.h"

/* The scheduler's program can be interrupted by an event's, so they have separate places. */
enum { RECENT_FOR_EVENTS = 16, RECENT_FOR_SCHEDULER = 4, NOT_RECENT = RECENT_FOR_EVENTS + RECENT_FOR_SCHEDULER };
/* Code comes first, in places of its own, where a heap of many mappings cannot push it out. */
enum { RECENT_CODE_REGIONS = 8, RECENT_DATA_REGIONS = 8, RECENT_REGIONS = 16, RECENT_RULES = 512 };

typedef struct {
    u64 group_stamp, group;
    GroupPlan plan;

    u64 regions_stamp;
    u32 code_count, data_count; /* they go on counting as the oldest are replaced */
    Region regions[RECENT_REGIONS];

    u64 rules[RECENT_RULES]; /* unwind.c's; they never go stale */
} Recent;

struct recent_map {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, NOT_RECENT);
    __uint(key_size, sizeof(u32));
    __uint(value_size, sizeof(Recent));
};

struct recent_map recents __weak SEC(".maps");

INLINE u32 recent_for_events(const struct task_struct *task)
{
    return (u32)task->tgid % RECENT_FOR_EVENTS;
}

INLINE u32 recent_for_scheduler(const struct task_struct *task)
{
    return RECENT_FOR_EVENTS + (u32)task->tgid % RECENT_FOR_SCHEDULER;
}

/* NULL for NOT_RECENT. */
INLINE Recent *recent_at(u32 place)
{
    return bpf_map_lookup_elem(&recents, &place);
}
