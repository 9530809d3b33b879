/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which tasks are sampled, and what is wanted of them. */
#pragma once

#include "kernel.h"
#include "shared.h"

extern Controls controls;
extern Totals totals;

struct process_map {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, ProcessState);
};

/* Unless the whole host is sampled, just these tasks are. Only the entry of a process's leader is kept up to date. */
struct process_map processes __weak SEC(".maps");

INLINE ProcessState *process_of(struct task_struct *task, u64 flags)
{
    return bpf_task_storage_get(&processes, task->group_leader, NULL, flags);
}

typedef struct Admission {
    u64 group;
    GroupPlan plan;
} Admission;

/* Whether any of wants is wanted of the current task. Counts in *lost a task whose group there is no room for. */
int groups_admit(Admission *admission, u32 wants, u64 *lost);

INLINE bool one_in(u32 divisor)
{
    return divisor <= 1 || bpf_get_prandom_u32() % divisor == 0;
}
