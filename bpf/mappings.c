/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds mappings in the kernel's own tree of them, at the moment of the sample. So the sampler keeps no copy that an
 * exec, a dlclose or a reused pid could outdate, and recent.h keeps one only while the kernel says nothing has changed.
 * bpf_find_vma would do this only once in each interrupt.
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
    VDSO_DATA_BYTES = 16 * PAGE_BYTES,
    VETTING_STEPS = 128,
    MAX_SEGMENT_SLACK = 4 << 20,
};

static const u64 USER_SPACE_END = 1ULL << 56;

GLOBAL int space_is_steady(Space *space)
{
    const struct mm_struct *mm = bpf_get_current_task_btf()->mm;
    return for_sleepers || (space && !space_is_locked(mm) && space->fingerprint == space_fingerprint(mm));
}

GLOBAL int space_use_recent(Space *space, u32 place, u64 stamp)
{
    Recent *recent = stamp ? recent_at(place) : NULL;
    if (space)
        space->recent = recent ? place : NOT_RECENT;
    if (recent && recent->regions_stamp != stamp) {
        recent->regions_stamp = stamp;
        recent->code_count = recent->data_count = 0;
    }
    return 0;
}

GLOBAL int space_remember(const Space *space, const Region *region)
{
    Recent *recent = space ? recent_at(space->recent) : NULL;
    if (!recent || !region)
        return 0;
    if (!(region->flags & REGION_EXECUTE))
        recent->regions[RECENT_CODE_REGIONS + wrap(recent->data_count++, RECENT_DATA_REGIONS)] = *region;
    else if (space->recalls_code && region->file != FILE_NONE)
        recent->regions[wrap(recent->code_count++, RECENT_CODE_REGIONS)] = *region;
    return 0;
}

/* Fills space->found, if an earlier sample found it. */
GLOBAL int mappings_recall(Space *space, u64 address)
{
    const Recent *recent = space ? recent_at(space->recent) : NULL;
    for (u32 i = 0; recent && i < RECENT_REGIONS; i++) {
        const Region *region = &recent->regions[i];
        bool is_usable = i < RECENT_CODE_REGIONS ? space->recalls_code && i < recent->code_count
                                                 : i - RECENT_CODE_REGIONS < recent->data_count;
        if (is_usable && address - region->start < region->end - region->start) {
            space->found = *region;
            return true;
        }
    }
    return false;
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

/* A driver's pages may be a device's registers, where a read has side effects. Three kinds are known to be plain
 * memory: the clock data below the vdso, the cached rings of io_uring, perf and their like, and the page in which the
 * kernel runs the instructions that uprobes have replaced. */
INLINE u32 driver_flags(const Space *space, const struct vm_area_struct *vma, struct file *file)
{
    u64 flags = vma->vm_flags;
    if (!(flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)))
        return 0;
    if (!file && space->vdso - vma->vm_start <= VDSO_DATA_BYTES)
        return 0;
    if (!file && flags & VM_EXEC)
        return REGION_OPAQUE;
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
    if (!file || vma->vm_flags & VM_HUGETLB)
        found->flags |= REGION_NO_FILE;
    /* Some programs copy their code to huge pages and put those in its place, which leaves no trace of the file. */
    if (found->flags & REGION_NO_FILE && found->start < space->code_end && found->end > space->code_start) {
        found->flags = (found->flags & ~REGION_NO_FILE) | REGION_MOVED * MOVED_FROM_SEGMENT;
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

INLINE bool search_tree(Space *space, u64 address)
{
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

/* A library's code that was moved to huge pages leaves a hole among the library's other mappings. space->before and
 * space->found are the neighbours of space->hole, which is put back in space->found. */
GLOBAL int mappings_fill_hole(Space *space)
{
    if (!space)
        return 0;
    Region *hole = &space->hole;
    const Region *before = &space->before, *after = &space->found;
    u64 size = hole->end - hole->start;
    /* Linkers put a file's segments a little further apart in memory than they are in the file. */
    u64 slack = (after->start - after->file_offset) - (before->start - before->file_offset);
    bool is_inside = after->backing && before->backing == after->backing && slack <= MAX_SEGMENT_SLACK;
    bool code_follows = after->backing && after->flags & REGION_EXECUTE;
    if (is_inside || (code_follows && after->file_offset == size)) {
        hole->handle = after->handle;
        hole->file = FILE_NONE;
        hole->flags &= ~REGION_PRISTINE;
        if (code_follows) {
            hole->file_offset = after->file_offset - size;
        } else if (before->flags & REGION_EXECUTE) {
            hole->file_offset = before->file_offset + (before->end - before->start);
        } else {
            hole->file_offset = 0;
            hole->flags |= REGION_MOVED * MOVED_FROM_PAGE;
        }
    }
    space->found = *hole;
    return 0;
}

GLOBAL int space_look_up(Space *space, u64 address)
{
    if (!space)
        return false;
    if (mappings_recall(space, address))
        return true;
    if (!search_tree(space, address))
        return false;
    if (RARELY((space->found.flags & (REGION_NO_FILE | REGION_WRITE)) == REGION_NO_FILE)) {
        space->hole = space->found;
        if (!search_tree(space, space->hole.start - 1))
            return false;
        space->before = space->found;
        if (!search_tree(space, space->hole.end))
            return false;
        mappings_fill_hole(space);
    }
    if (space->found.flags)
        space_remember(space, &space->found);
    return true;
}

GLOBAL Location space_locate(Space *space, u64 address)
{
    int index = space ? space_find(space, address) : -1;
    return index >= 0 ? region_locate(space, &space->regions[wrap(index, SPACE_MAX_REGIONS)], address) : 0;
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
    /* Most of these are of no use to later samples. */
    u16 recent = space->recent;
    space->recent = NOT_RECENT;
    if (process->vetting_cursor)
        repeat(VETTING_STEPS, vet_next, &vetting);
    space->recent = recent;
    return 0;
}
