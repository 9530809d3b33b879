/* How often each byte of a build's code ran: its ranges and points, summed into one function of the address. */
#pragma once

#include "pgo/profile.h"

typedef struct {
    SymPiece piece;
    uint64_t total; /* count times bytes; 0 for a piece that is here because another part of its function ran */
    /* What this piece's branch counts must be multiplied by, to stay on the scale of its bytes' counts. */
    double branch_factor;
    uint64_t entries_from_points; /* an estimate of the entries that no branch record stands for */
} CoveredPiece;

/* Addresses, half-open, that ran equally often. */
typedef struct {
    uint64_t begin, end, count;
} Stretch;

typedef struct {
    GArray *pieces;    /* CoveredPiece, by address: every piece of every function that ran */
    GArray *stretches; /* Stretch, by address; bytes in none never ran */
} Coverage;

/* Leaves out the functions that the debug info cannot describe, and says so in *usage. */
Coverage *coverage_new(Counts *counts, const SymIndex *index, ProfileUsage *usage);
/* No counts, and every piece of the functions that are keys of the table. */
Coverage *coverage_new_idle(const SymIndex *index, GHashTable *functions);
void coverage_free(Coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Coverage, coverage_free)

/* NULL if the address is in none. */
const CoveredPiece *coverage_piece_at(const Coverage *coverage, uint64_t address);

typedef struct {
    uint64_t peak;  /* the highest count */
    uint64_t total; /* count times bytes */
} CoverageSum;

CoverageSum coverage_sum(const Coverage *coverage, uint64_t begin, uint64_t end);

/* Whether the debug info describes the function that holds this address; if not, *why says what is missing. */
bool coverage_can_describe(const SymIndex *index, uint64_t address, ProfileDrop *why);
