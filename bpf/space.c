/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "space.h"

GLOBAL int space_search(const Space *space, u64 address)
{
    for (u32 i = 0; space && i < SPACE_MAX_REGIONS && i < space->count; i++) {
        if (address - space->regions[i].start < space->regions[i].end - space->regions[i].start)
            return (int)i;
    }
    return -1;
}
