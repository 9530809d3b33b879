/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sorts a host's processes into groups, and tells the sampler of each while it still has a process. */
#include "groups.h"
#include "records.h"

enum { MAX_GROUPS = 8192 };

Controls controls;
Totals totals;

/* The sampler fills in each plan, and deletes the groups that have gone quiet. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_GROUPS);
    __type(key, u64);
    __type(value, GroupPlan);
} groups SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, u32);
    __type(value, u32);
} chosen_cgroup SEC(".maps");

typedef struct {
    GroupRecord *record;
    struct cgroup *cgroup;
} CgroupWalk;

/* Borrows record->program to learn each name's length. */
static long walk_cgroups(__attribute__((unused)) u64 index, void *context)
{
    CgroupWalk *walk = context;
    GroupRecord *record = walk->record;
    struct cgroup *cgroup = walk->cgroup;
    walk->cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    const char *name = BPF_CORE_READ(cgroup, kn, name);
    long size = bpf_probe_read_kernel_str(record->program, sizeof record->program, name);
    if (!walk->cgroup || size <= 0 || !path_prepend(record->path, &record->path_start, name, size - 1))
        return 1;
    return 0;
}

GLOBAL int groups_announce(u64 group, u64 name_start, u64 name_end)
{
    GroupRecord *record = bpf_ringbuf_reserve(&records, sizeof *record, 0);
    if (!record)
        return false;
    struct task_struct *task = (void *)bpf_get_current_task();
    record->kind = RECORD_GROUP;
    record->group = group;
    ((u64 *)record->name)[0] = name_start;
    ((u64 *)record->name)[1] = name_end;
    record->path_start = PATH_MAX_BYTES;
    CgroupWalk walk = {record, BPF_CORE_READ(task, cgroups, dfl_cgrp)};
    repeat(MAX_PATH_STEPS, walk_cgroups, &walk);
    bpf_probe_read_kernel_str(record->program, sizeof record->program,
                              BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
    return true;
}

INLINE bool find_group(Admission *admission, struct task_struct *task)
{
    u64 name[2] = {0};
    if (!(task->flags & PF_KTHREAD))
        bpf_probe_read_kernel_str(name, sizeof name, task->group_leader->comm);
    u64 group = admission->group = hash_in(hash_in(hash_in(0, bpf_get_current_cgroup_id()), name[0]), name[1]);
    const GroupPlan *plan = bpf_map_lookup_elem(&groups, &group);
    if (plan) {
        admission->plan = *plan;
        return true;
    }
    GroupPlan first = admission->plan;
    if (bpf_map_update_elem(&groups, &group, &first, BPF_ANY))
        return false;
    if (groups_announce(group, name[0], name[1]))
        return true;
    bpf_map_delete_elem(&groups, &group);
    return false;
}

GLOBAL int groups_admit(Admission *admission, u32 wants, u64 *lost)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!admission || !lost || !task->pid)
        return false;
    admission->group = 0;
    admission->plan = controls.first_plan;
    if (!controls.whole_host) {
        const ProcessState *process = process_of(task, 0);
        if (!process || process->not_started)
            return false;
    } else if (controls.within_cgroup && bpf_current_task_under_cgroup(&chosen_cgroup, 0) != 1) {
        return false;
    } else if (!find_group(admission, task)) {
        __sync_fetch_and_add(lost, 1);
        return false;
    }
    return (admission->plan.wants & wants) != 0;
}
