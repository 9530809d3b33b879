/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which tasks are sampled, and what is wanted of them. */
#pragma once

#include "recent.h"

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
    u64 task;   /* the kernel's */
    u32 recent; /* its process's place there */
    u32 padding;
} Admission;

/* Fills in the group and its plan, which wants nothing outside the chosen cgroup. False if there is no room for it. */
int groups_find(Admission *admission, u64 stamp);

/* Whether any of wants is wanted of the task. Counts in *lost one whose group there is no room for. */
INLINE bool groups_admit(Admission *admission, struct task_struct *task, u32 recent, u32 wants, u64 *lost)
{
    if (!task->pid)
        return false;
    *admission = (Admission){.plan = controls.first_plan, .task = (u64)task, .recent = recent};
    if (!controls.whole_host) {
        const ProcessState *process = process_of(task, 0);
        return process && !process->not_started && admission->plan.wants & wants;
    }
    const volatile u64 *name = (const void *)task->group_leader->comm;
    u64 stamp = hash_in(hash_in((u64)controls.generation << 32 | (u32)task->tgid, name[0]), name[1]);
    admission->group = (u64)task->cgroups; /* memory makes a number of a pointer */
    if (groups_find(admission, hash_in(stamp, *(volatile u64 *)&admission->group)))
        return admission->plan.wants & wants;
    __sync_fetch_and_add(lost, 1);
    return false;
}

INLINE bool one_in(u32 divisor)
{
    return divisor <= 1 || bpf_get_prandom_u32() % divisor == 0;
}
