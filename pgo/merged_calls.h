/* Indirect calls that lost their pseudo-probes.
 *
 * When paths end in the same call, the compiler keeps one copy of it, which has none of their probes. The profile then
 * holds no targets for those calls, and the next build cannot turn them into direct ones. But clang 19 numbers blocks
 * and calls in one sequence, so a lost call has the number after that of the last probe on its path. */
#pragma once

#include "pgo/builder.h"

typedef struct {
    uint64_t address;
    ProfileScope *scope;
    uint32_t number;
} PlacedProbe;

/* Shares the targets of each such call among the paths that lead to it. probes has every PlacedProbe of the code that
 * ran, in the section's order, and is sorted here. calls has each BuilderCall with no probe, by address. */
void merged_calls_restore(const Builder *builder, GArray *probes, const GArray *calls);
