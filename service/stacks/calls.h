/* Stacks by function: an inlined call is a frame like any other, and frames with the same name are one. */
#pragma once

#include "service/stacks/named.h"

typedef struct {
    const char *name;      /* on one line, with control characters made visible */
    const Place *place;    /* the first that was merged into it */
    const PlaceLine *line; /* of that place */
    bool is_inlined;       /* wherever it was seen */
    uint32_t depth;        /* the root's is 0 */
    uint32_t size;         /* how many calls it and its callees are */
    uint64_t self[SIDES], total[SIDES];
} Call;

typedef struct {
    GArray *calls; /* Call, from the root on: each is followed by its callees, in the order of their names */
    GPtrArray *names;
} Calls;

Calls calls_of(const NamedStacks *stacks);
void calls_clear(Calls *calls);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Calls, calls_clear)
