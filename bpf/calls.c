/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Adds up the CPU time of all processes that run certain programs, however short their lives, and their calls of one
 * function. It is loaded by itself, and only on hosts that measure work. */
#include "file_key.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* A key's device and generation are 0, and its inode is cut to 32 bits, as stat() can tell it on any file system. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_METERED_FILES);
    __type(key, FileKey);
    __type(value, FileUsage);
} usages SEC(".maps");

INLINE FileUsage *usage_of(struct task_struct *task)
{
    struct inode *inode = BPF_CORE_READ(task, mm, exe_file, f_inode);
    if (!inode)
        return NULL;
    FileKey key = {0};
    read_key(&key, inode);
    key.inode = (u32)key.inode;
    key.device = key.generation = 0;
    return bpf_map_lookup_elem(&usages, &key);
}

/* The scheduler calls this with each slice of time that it books to a task. */
SEC("tp_btf/sched_stat_runtime")
int add_cpu_time(const u64 *arguments)
{
    FileUsage *usage = usage_of((struct task_struct *)arguments[0]);
    if (usage)
        __sync_fetch_and_add(&usage->cpu_ns, arguments[1]);
    return 0;
}

SEC("uprobe")
int add_call(void *registers __attribute__((unused)))
{
    FileUsage *usage = usage_of((struct task_struct *)bpf_get_current_task());
    if (usage)
        __sync_fetch_and_add(&usage->calls, 1);
    return 0;
}
