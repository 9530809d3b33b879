/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Sorts a host's processes into groups, and tells the sampler of each while it still has a process. */
#include "groups.h"
#include "records.h"

enum { MAX_GROUPS = 8192, MAX_CGROUP_DEPTH = 64 };

Controls controls;
Totals totals;

/* The sampler fills in each plan, and deletes the groups that have gone quiet. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_GROUPS);
    __type(key, u64);
    __type(value, GroupPlan);
} groups SEC(".maps");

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

GLOBAL int groups_announce(u64 handle, u64 group, u64 name_start, u64 name_end)
{
    GroupRecord *record = bpf_ringbuf_reserve(&records, sizeof *record, 0);
    if (!record)
        return false;
    struct task_struct *task = (void *)handle;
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

GLOBAL int groups_is_chosen(u64 handle)
{
    struct cgroup *cgroup = (void *)handle;
    for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
        if (BPF_CORE_READ(cgroup, kn, id) == controls.cgroup)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

INLINE bool look_up_group(Admission *admission)
{
    struct task_struct *task = (void *)admission->task;
    struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
    if (controls.cgroup && !groups_is_chosen((u64)cgroup)) {
        admission->plan.wants = 0;
        return true;
    }
    u64 name[2] = {0};
    if (!(BPF_CORE_READ(task, flags) & PF_KTHREAD))
        BPF_CORE_READ_STR_INTO(&name, task, group_leader, comm);
    u64 group = admission->group = hash_in(hash_in(hash_in(0, BPF_CORE_READ(cgroup, kn, id)), name[0]), name[1]);
    const GroupPlan *plan = bpf_map_lookup_elem(&groups, &group);
    if (plan) {
        admission->plan = *plan;
        return true;
    }
    GroupPlan first = admission->plan;
    if (bpf_map_update_elem(&groups, &group, &first, BPF_ANY))
        return false;
    if (groups_announce(admission->task, group, name[0], name[1]))
        return true;
    bpf_map_delete_elem(&groups, &group);
    return false;
}

GLOBAL int groups_find(Admission *admission, u64 stamp)
{
    if (!admission)
        return false;
    Recent *recent = recent_at(admission->recent);
    if (recent && recent->group_stamp == stamp) {
        admission->group = recent->group;
        admission->plan = recent->plan;
        return true;
    }
    if (!look_up_group(admission))
        return false;
    if (recent) {
        recent->group_stamp = stamp;
        recent->group = admission->group;
        recent->plan = admission->plan;
    }
    return true;
}
