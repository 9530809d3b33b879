/* Which generated function lay at an address at a given time. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Something happened between these two, in nanoseconds of CLOCK_MONOTONIC. */
typedef struct {
    uint64_t earliest, latest;
} Moment;

typedef struct CodeMap CodeMap;

CodeMap *code_map_new(void);
void code_map_free(CodeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeMap, code_map_free)

/* Replaces every function that it overlaps. Past the limits on memory, it only removes those. */
void code_map_add(CodeMap *map, uint64_t start, uint64_t size, const char *name, size_t name_length, Moment when);
void code_map_move(CodeMap *map, uint64_t from, uint64_t to, uint64_t size, Moment when);
void code_map_clear(CodeMap *map, Moment when);

/* NULL if there was none, or the time is too close to a change to tell. It lasts until the next change. */
const char *code_map_find(const CodeMap *map, uint64_t address, uint64_t time_ns);
