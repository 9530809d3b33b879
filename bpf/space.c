/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "space.h"

GLOBAL int space_find(Space *space, u64 address)
{
    if (!space)
        return SPACE_CHANGING;
    for (u32 i = 0; i < SPACE_MAX_REGIONS && i < space->count; i++) {
        if (address - space->regions[i].start < space->regions[i].end - space->regions[i].start)
            return (int)i;
    }
    if (space->count >= SPACE_MAX_REGIONS)
        return SPACE_FULL;
    if (!space_look_up(space, address))
        return SPACE_CHANGING;
    space->regions[wrap(space->count, SPACE_MAX_REGIONS)] = space->found;
    return (int)space->count++;
}
