/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Numbers the files whose code is sampled, and tells the sampler of each while a process still has it mapped. */
#include "file_key.h"
#include "mappings.h"
#include "records.h"

enum { MAX_FILES = 8192, MAX_NAMESPACE_DEPTH = 32 };

/* The sampler deletes the files it has closed. They, and any that do not fit, are announced again under new numbers. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_FILES);
    __type(key, FileKey);
    __type(value, u32);
} file_numbers SEC(".maps");

const volatile __u32 sampler_pid_namespace;
__u64 files_announced;

GLOBAL u32 files_visible_pid(void)
{
    struct task_struct *task = thread_task();
    struct pid *pid = BPF_CORE_READ(task, group_leader, thread_pid);
    u32 deepest = BPF_CORE_READ(pid, level);
    for (u32 level = 0; level < MAX_NAMESPACE_DEPTH && wrap(level, MAX_NAMESPACE_DEPTH) <= deepest; level++) {
        struct upid *number =
            (void *)((u64)pid + bpf_core_field_offset(pid->numbers) + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == sampler_pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

typedef struct {
    FileRecord *record;
    struct dentry *dentry;
    struct mount *mount;
} PathWalk;

/* Puts one more name in front of the path, or steps out of a mount. */
static long walk_up(__attribute__((unused)) u64 index, void *context)
{
    PathWalk *walk = context;
    FileRecord *record = walk->record;
    struct dentry *dentry = walk->dentry;
    struct mount *mount = walk->mount;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = BPF_CORE_READ(mount, mnt_parent);
        return walk->mount == mount;
    }
    u32 length = wrap(BPF_CORE_READ(dentry, d_name.len), NAME_MAX_BYTES);
    if (!path_prepend(record->path, &record->path_start, BPF_CORE_READ(dentry, d_name.name), length))
        return 1;
    walk->dentry = BPF_CORE_READ(dentry, d_parent);
    return walk->dentry == dentry;
}

INLINE u32 announce(const Region *region, struct file *file, const FileKey *key)
{
    FileRecord *record = bpf_ringbuf_reserve(&records, sizeof *record, 0);
    if (!record)
        return FILE_NONE;
    u32 number = FILE_FIRST + __sync_fetch_and_add(&files_announced, 1) % (0x7fffffff - FILE_FIRST);
    record->kind = RECORD_FILE;
    record->number = number;
    record->key = *key;
    record->start = region->start;
    record->end = region->end;
    record->pid = files_visible_pid();
    record->path_start = PATH_MAX_BYTES;
    u64 mount = (u64)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
    PathWalk walk = {record, BPF_CORE_READ(file, f_path.dentry), (struct mount *)mount};
    repeat(MAX_PATH_STEPS, walk_up, &walk);
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
    bpf_map_update_elem(&file_numbers, key, &number, BPF_ANY);
    return number;
}

GLOBAL int space_name_file(const Space *space, Region *region)
{
    if (!space || !region)
        return 0;
    struct file *file = (struct file *)region->handle;
    FileKey key = {.moved = region->flags / REGION_MOVED};
    read_key(&key, BPF_CORE_READ(file, f_inode));
    const u32 *known = bpf_map_lookup_elem(&file_numbers, &key);
    region->file = known ? *known : announce(region, file, &key);
    space_remember(space, region);
    return 0;
}
