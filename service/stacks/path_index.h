/* Finds the node of a call path by a 64-bit hash of all its frames, which is taken for its identity.
 *
 * Merging is the server's main cost, and a table of a service's paths fits no cache. Unlike a walk from node to child,
 * these lookups do not depend on each other, so memory can be asked for them well ahead; GLib's table has no way to. */
#pragma once

#include "wire/stacks.h"

typedef struct {
    uint64_t hash;
    uint32_t node; /* 0 if the slot is free */
} PathSlot;

/* All zero at the start. */
typedef struct {
    PathSlot *slots;
    size_t capacity; /* a power of two */
} PathIndex;

void path_index_clear(PathIndex *index);
/* Makes room for that many paths in all. */
void path_index_reserve(PathIndex *index, size_t paths);

/* For each of the frames, a hash that is the same in any Stacks. */
uint64_t *path_hashes_of_frames(const Stacks *stacks);
uint64_t path_hash_of_name(FrameKind kind, const char *name);

/* The hash of a path with one more frame. The steps are those of SplitMix64. */
static inline uint64_t path_hash_extend(uint64_t path, uint64_t frame)
{
    uint64_t hash = path + frame + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

static inline void path_index_prefetch(const PathIndex *index, uint64_t hash)
{
    __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
}

/* The path's slot, or the free one for it. */
static inline PathSlot *path_index_find(const PathIndex *index, uint64_t hash)
{
    size_t at = hash & (index->capacity - 1);
    while (index->slots[at].node && index->slots[at].hash != hash)
        at = (at + 1) & (index->capacity - 1);
    return &index->slots[at];
}
