/* What one build executed, by ELF virtual address. These raw counts are the truth; all else is derived.
 *
 * Counts are weighted by CPU time: a point counts nanoseconds, and count times bytes, summed over ranges, is
 * nanoseconds too (branches are on the ranges' scale). So sums from any rate, depth or source can simply be added. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum {
    /* Straight-line code: from is its first instruction, to its last, and to_length that one's length in bytes. */
    COUNT_RANGE,
    /* A taken branch. An end that lies outside this binary is 0. */
    COUNT_BRANCH,
    /* A sample that came with no branch records: from and to are both the sampled address. */
    COUNT_POINT,
    COUNT_KINDS,
} CountKind;

typedef struct {
    uint64_t from, to;
    uint64_t count;
    uint32_t to_length; /* ranges only */
} CountRow;

enum { COUNT_MAX_RANGE_BYTES = 1 << 20, COUNT_MAX_INSTRUCTION_BYTES = 15 };

typedef struct Counts Counts;

Counts *counts_new(void);
void counts_free(Counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counts, counts_free)

/* Rows with the same ends are summed, saturating; memory follows the number of distinct rows. */
void counts_add(Counts *counts, CountKind kind, CountRow row);
/* Room for all the rows of a kind that has none yet. The caller fills it as counts_rows describes. */
CountRow *counts_make_rows(Counts *counts, CountKind kind, size_t length);
/* Adds every row of other, with its count multiplied by weight. A weight of 1 is exact. */
void counts_merge(Counts *counts, Counts *other, double weight);
/* Multiplies the counts of one kind. Here and in a merge, a row that rounds to 0 is dropped. */
void counts_scale(Counts *counts, CountKind kind, double weight);

/* The rows of a kind, distinct and sorted by (from, to). Valid until counts is next changed.
 * The first call after a change sorts, so threads may share counts only once it has been made. */
const CountRow *counts_rows(Counts *counts, CountKind kind, size_t *length);
/* Count times bytes, summed over the ranges. */
double counts_range_bytes(Counts *counts);
bool counts_is_empty(Counts *counts);

/* The stored form: one zstd frame with a checksum. Equal counts give equal bytes. */
GBytes *counts_encode(Counts *counts);
Counts *counts_decode(GBytes *bytes, GError **error);
