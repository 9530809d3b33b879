/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

#include "kernel.h"
#include "shared.h"

INLINE void read_key(FileKey *key, struct inode *inode)
{
    key->inode = BPF_CORE_READ(inode, i_ino);
    key->size = BPF_CORE_READ(inode, i_size);
    key->device = BPF_CORE_READ(inode, i_sb, s_dev);
    key->generation = BPF_CORE_READ(inode, i_generation);
    struct inode___until_6_6 *oldest = (void *)inode;
    struct inode___until_6_10 *older = (void *)inode;
    if (bpf_core_field_exists(oldest->i_mtime)) {
        key->modified_s = BPF_CORE_READ(oldest, i_mtime.tv_sec);
        key->modified_ns = BPF_CORE_READ(oldest, i_mtime.tv_nsec);
    } else if (bpf_core_field_exists(older->__i_mtime)) {
        key->modified_s = BPF_CORE_READ(older, __i_mtime.tv_sec);
        key->modified_ns = BPF_CORE_READ(older, __i_mtime.tv_nsec);
    } else {
        key->modified_s = BPF_CORE_READ(inode, i_mtime_sec);
        key->modified_ns = BPF_CORE_READ(inode, i_mtime_nsec);
    }
}
