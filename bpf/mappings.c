/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds mappings in the kernel's own tree of them, at the moment of the sample. So the sampler keeps no copy that an
 * exec, a dlclose or a reused pid could outdate. bpf_find_vma would do this only once in each interrupt.
 *
 * The tree is a maple tree (Linux 6.1 and later; include/linux/maple_tree.h). We take no lock, so every read may fail
 * and what we find is checked. */
#include <linux/magic.h>

#include "mappings.h"

enum {
    TREE_MAX_DEPTH = 10,
    NODE_LEAF = 1,
    NODE_RANGE = 2,
    NODE_RANGE_WITH_GAPS = 3,
    RANGE_PIVOTS = 15,
    RANGE_WITH_GAPS_PIVOTS = 9,
    WRITER_LOCKED = 1,
    VDSO_DATA_BYTES = 16 * PAGE_BYTES,
    VETTING_STEPS = 128,
};

static const u64 USER_SPACE_END = 1ULL << 56;

INLINE u64 fingerprint_of(struct mm_struct *mm)
{
    return mm->total_vm ^ mm->data_vm << 24 ^ (u64)mm->map_count << 46;
}

GLOBAL int space_begin(Space *space)
{
    struct mm_struct *mm = bpf_get_current_task_btf()->mm;
    if (space) {
        space->mm = (u64)mm;
        space->root = (u64)mm->mm_mt.ma_root;
        space->vdso = (u64)mm->context.vdso;
        space->fingerprint = fingerprint_of(mm);
        space->program = (u64)mm->exe_file;
        space->code_start = mm->start_code;
        space->code_end = mm->end_code;
        space->count = 0;
    }
    return 0;
}

GLOBAL int space_is_steady(Space *space)
{
    struct mm_struct *mm = bpf_get_current_task_btf()->mm;
    /* Real-time kernels have another kind of lock. */
    if (bpf_core_field_exists(mm->mmap_lock.count) && mm->mmap_lock.count.counter & WRITER_LOCKED)
        return false;
    return space && space->fingerprint == fingerprint_of(mm);
}

/* A node is its parent, its pivots, then one more slot than pivots. Slot n covers addresses up to pivot n.
 * Returns the slot for address, and narrows space->found to its addresses, with an inclusive end. */
GLOBAL u64 mappings_descend(Space *space, u64 address, u32 pivots)
{
    if (!space)
        return 0;
    u32 slot = 0;
    for (; slot < RANGE_PIVOTS && slot < pivots; slot++) {
        u64 pivot = space->node[1 + slot];
        if (slot && !pivot)
            break;
        if (address <= pivot) {
            space->found.end = pivot;
            break;
        }
        space->found.start = pivot + 1;
    }
    return space->node[wrap(1 + pivots + slot, TREE_NODE_WORDS)];
}

/* A driver's pages may be a device's registers, where a read has side effects. Two kinds are known to be plain
 * memory: the clock data below the vdso, and the cached rings of io_uring, perf and their like. */
INLINE u32 driver_flags(const Space *space, const struct vm_area_struct *vma, struct file *file)
{
    u64 flags = vma->vm_flags;
    if (!(flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)))
        return 0;
    if (!file && space->vdso - vma->vm_start <= VDSO_DATA_BYTES)
        return 0;
    bool is_cached = !(vma->vm_page_prot.pgprot & PAGE_CACHE_BITS);
    bool is_ring = BPF_CORE_READ(file, f_inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC;
    return is_cached && (is_ring || !(flags & (VM_IO | VM_PFNMAP))) ? REGION_OPAQUE : REGION_OPAQUE | REGION_DEVICE;
}

INLINE bool is_pristine(const struct vm_area_struct *vma, struct file *file)
{
    return !(vma->vm_flags & (VM_WRITE | VM_MAYSHARE)) && !vma->anon_vma &&
           BPF_CORE_READ(file, f_inode, i_writecount.counter) <= 0 &&
           BPF_CORE_READ(file, f_mapping, i_mmap_writable.counter) <= 0;
}

/* Some programs copy their code to huge pages and put those in its place, which leaves no trace of the file. */
INLINE bool is_moved_code(const Space *space, struct file *file)
{
    return space->found.start < space->code_end && space->found.end > space->code_start &&
           (!file || BPF_CORE_READ(file, f_inode, i_sb, s_magic) == HUGETLBFS_MAGIC);
}

GLOBAL int mappings_describe(Space *space, u64 address, u64 handle)
{
    u32 size = bpf_core_type_size(struct vm_area_struct);
    if (!space || bpf_probe_read_kernel(space->vma, size < VMA_MAX_BYTES ? size : VMA_MAX_BYTES, (void *)handle))
        return false;
    const struct vm_area_struct *vma = (const void *)space->vma;
    if ((u64)vma->vm_mm != space->mm || address < vma->vm_start || address >= vma->vm_end)
        return false;

    struct file *file = vma->vm_file;
    Region *found = &space->found;
    *found = (Region){.start = vma->vm_start, .end = vma->vm_end, .handle = (u64)file};
    found->flags = vma->vm_flags & (VM_READ | VM_WRITE | VM_EXEC);
    found->flags |= (vma->vm_flags & VM_MAYSHARE ? REGION_SHARED : 0) | driver_flags(space, vma, file);
    if (file) {
        found->file_offset = vma->vm_pgoff * PAGE_BYTES;
        found->backing = (u64)BPF_CORE_READ(file, f_mapping);
    }
    if (!(found->flags & REGION_EXECUTE))
        return true;
    if (is_moved_code(space, file)) {
        found->flags |= REGION_MOVED;
        found->handle = space->program;
        found->file_offset = found->start - space->code_start;
        return true;
    }
    if (!file || found->file_offset + (found->end - found->start) > 1ULL << 32)
        found->file = found->start == space->vdso ? FILE_VDSO : FILE_ANONYMOUS;
    if (found->file == FILE_VDSO ? !vma->anon_vma : file && is_pristine(vma, file))
        found->flags |= REGION_PRISTINE;
    return true;
}

_Static_assert((int)VM_READ == REGION_READ && (int)VM_WRITE == REGION_WRITE && (int)VM_EXEC == REGION_EXECUTE,
               "copied");

GLOBAL int space_look_up(Space *space, u64 address)
{
    if (!space)
        return false;
    space->found = (Region){.end = ~0ULL - 1};
    u64 entry = space->root;
    for (int depth = 0; depth < TREE_MAX_DEPTH; depth++) {
        /* A node is aligned to its size, and the low bits of a pointer to it give its type. */
        u32 type = entry >> 3 & 15;
        if (type < NODE_LEAF || type > NODE_RANGE_WITH_GAPS ||
            bpf_probe_read_kernel(space->node, sizeof space->node, (void *)(entry & -sizeof space->node)))
            return false;
        entry = mappings_descend(space, address, type == NODE_RANGE_WITH_GAPS ? RANGE_WITH_GAPS_PIVOTS : RANGE_PIVOTS);
        if (type != NODE_LEAF)
            continue;
        if (entry)
            return mappings_describe(space, address, entry);
        space->found.end += space->found.end != ~0ULL;
        return space_is_steady(space);
    }
    return false;
}

GLOBAL Location space_locate(Space *space, u64 address)
{
    int index = space ? space_find(space, address) : -1;
    return index >= 0 ? region_locate(&space->regions[wrap(index, SPACE_MAX_REGIONS)], address) : 0;
}

typedef struct {
    Space *space;
    ProcessState *process;
} Vetting;

static long vet_next(__attribute__((unused)) u64 index, void *context)
{
    const Vetting *vetting = context;
    const Region *found = &vetting->space->found;
    ProcessState *process = vetting->process;
    if (!space_look_up(vetting->space, process->vetting_cursor))
        return 1;
    if (found->flags & REGION_DEVICE)
        process->withdrawn = true;
    process->vetting_cursor = found->end < USER_SPACE_END ? found->end : 0;
    return process->vetting_cursor == 0;
}

GLOBAL int space_vet(Space *space, ProcessState *process)
{
    if (!space || !process)
        return 0;
    /* The heap and the stack come and go too often, and are never devices. */
    struct mm_struct *mm = bpf_get_current_task_btf()->mm;
    u64 pages = mm->total_vm - mm->data_vm - mm->stack_vm;
    if (!process->vetting_cursor && pages != process->vetted_pages) {
        process->vetted_pages = pages;
        process->vetting_cursor = 1;
    }
    Vetting vetting = {space, process};
    if (process->vetting_cursor)
        repeat(VETTING_STEPS, vet_next, &vetting);
    return 0;
}
