/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The interrupted thread's mappings, looked up as a sample needs them and remembered until it ends. */
#pragma once

#include "platform.h"
#include "shared.h"

enum {
    REGION_READ = 1,
    REGION_WRITE = 2,
    REGION_EXECUTE = 4,
    REGION_SHARED = 8,
    REGION_PRISTINE = 16, /* its bytes are its file's, and nothing can be changing them */
    REGION_OPAQUE = 32,   /* a driver supplies its pages: never read */
    REGION_DEVICE = 64,   /* opaque, and possibly a device's registers */
    REGION_NO_FILE = 128, /* code in anonymous memory or huge pages */
    REGION_MOVED = 256,   /* times a MovedCode */
};

/* A mapping, or with no flags the gap between two. */
typedef struct Region {
    u64 start, end;
    u64 file_offset;
    u64 backing; /* equal for mappings of one file; 0 if anonymous */
    u64 handle;  /* the kernel's struct file */
    u32 flags;
    u32 file; /* its number, once space_name_file has run */
} Region;

enum { SPACE_MAX_REGIONS = 64, TREE_NODE_WORDS = 32, VMA_MAX_BYTES = 512 };

typedef struct Space {
    u64 mm, root, vdso, fingerprint;
    u64 program, code_start, code_end; /* the struct file that the process runs, and where its code was put */
    u32 count;
    u16 recent;       /* the place that remembers these mappings from earlier samples, if any */
    u16 recalls_code; /* if not, code is always looked up, since REGION_PRISTINE can change while the mappings do not */
    Region found, hole, before;
    u64 node[TREE_NODE_WORDS];
    u8 vma[VMA_MAX_BYTES];
    Region regions[SPACE_MAX_REGIONS];
} Space;

/* These three are the kernel's; the host's tests supply their own. */

/* Fills space->found. False if the mappings are being changed. */
int space_look_up(Space *space, u64 address);
/* Whether the mappings are as they were when the sample began. */
int space_is_steady(Space *space);
/* Gives region->file its number, and announces the file to the sampler if it is new. */
int space_name_file(const Space *space, Region *region);

enum { SPACE_CHANGING = -1, SPACE_FULL = -2 };

/* The index of the region that holds address, among those found so far, or -1. */
int space_search(const Space *space, u64 address);

/* The index in space->regions of the one that holds address, or one of the failures above. */
INLINE int space_find(Space *space, u64 address)
{
    int index = space_search(space, address);
    if (index >= 0)
        return index;
    if (space->count >= SPACE_MAX_REGIONS)
        return SPACE_FULL;
    if (!space_look_up(space, address))
        return SPACE_CHANGING;
    space->regions[wrap(space->count, SPACE_MAX_REGIONS)] = space->found;
    return (int)space->count++;
}

/* The number of the file behind an executable region, or FILE_NONE. */
INLINE u32 region_file(const Space *space, Region *region)
{
    if (!(region->flags & REGION_EXECUTE))
        return FILE_NONE;
    if (region->file == FILE_NONE)
        space_name_file(space, region);
    return region->file;
}

INLINE Location region_locate(const Space *space, Region *region, u64 address)
{
    u32 file = region_file(space, region);
    return LOCATION(file, file > FILE_ANONYMOUS ? address - region->start + region->file_offset : 0);
}
