/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's fields that we read. libbpf finds their real places when it loads the programs (CO-RE); a name that
 * ends in ___something is another release's shape of the same structure. */
#pragma once

#include "platform.h"

#include <bpf/bpf_core_read.h>

enum {
    VM_READ = 0x1,
    VM_WRITE = 0x2,
    VM_EXEC = 0x4,
    VM_MAYSHARE = 0x80,
    VM_PFNMAP = 0x400,
    VM_IO = 0x4000,
    VM_HUGETLB = 0x400000,
    VM_MIXEDMAP = 0x10000000,
    PAGE_BYTES = 4096,
    PAGE_CACHE_BITS = 0x18, /* PWT and PCD: both clear for ordinary, cached memory */
    PF_KTHREAD = 0x200000,
    USER_64_BIT_SEGMENT = 0x33,
};

typedef struct {
    int counter;
} atomic_t;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct super_block {
    u32 s_dev;
    unsigned long s_magic;
};

struct inode {
    struct super_block *i_sb;
    unsigned long i_ino;
    s64 i_size;
    u32 i_generation;
    atomic_t i_writecount;
    s64 i_mtime_sec;
    u32 i_mtime_nsec;
};

struct timespec64 {
    s64 tv_sec;
    long tv_nsec;
};

struct inode___until_6_6 {
    struct timespec64 i_mtime;
};

struct inode___until_6_10 {
    struct timespec64 __i_mtime;
};

struct address_space {
    atomic_t i_mmap_writable;
};

struct qstr {
    u32 len;
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    struct address_space *f_mapping;
};

struct pgprot {
    unsigned long pgprot;
};

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
    struct pgprot vm_page_prot;
    struct mm_struct *vm_mm;
    struct anon_vma *anon_vma;
    struct file *vm_file;
};

struct maple_tree {
    void *ma_root;
};

struct rw_semaphore {
    struct {
        s64 counter;
    } count;
};

struct mm_struct {
    struct maple_tree mm_mt;
    struct rw_semaphore mmap_lock;
    int map_count;
    unsigned long total_vm, data_vm, stack_vm;
    unsigned long start_code, end_code;
    struct file *exe_file;
    struct {
        void *vdso;
        u64 ctx_id;
    } context;
};

/* From Linux 6.4 on, a number that changes with the mappings. */
struct mm_struct___until_6_13 {
    int mm_lock_seq;
};

struct mm_struct___since_6_14 {
    struct {
        unsigned int sequence;
    } mm_lock_seq;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct fxregs_state {
    u32 mxcsr;
};

union fpregs_state {
    struct fxregs_state fxsave;
};

struct fpstate {
    union fpregs_state regs;
};

struct fpu {
    struct fpstate *fpstate;
};

struct thread_struct {
    unsigned long fsbase;
    struct fpu fpu; /* until 6.15; since then it follows the task_struct */
};

struct sched_entity {
    u64 sum_exec_runtime;
};

struct kernfs_node {
    u64 id;
    const char *name;
};

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
    struct cgroup *cgroup;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct task_struct {
    int pid, tgid, exit_state;
    u32 on_cpu; /* unsigned, so that libbpf can fit the load to a byte */
    u64 start_time, self_exec_id;
    unsigned int flags;
    char comm[16];
    struct css_set *cgroups;
    struct sched_entity se;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct thread_struct thread;
};

struct bpf_iter__task {
    struct task_struct *task;
};

#pragma clang attribute pop
