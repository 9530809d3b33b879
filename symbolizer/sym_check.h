/* What an index is good for, and how its build can be made better. */
#pragma once

#include "symbolizer/sym_index.h"

typedef struct {
    const char *code;     /* stable, such as "no_discriminators" */
    bool blocks_profiles; /* otherwise profiles are only poorer */
    bool spoils_answers;  /* whether symbolized frames suffer too */
    char *cause, *remedy;
} SymFinding;

/* An array of SymFinding, worst first; empty if nothing is amiss. The caller unrefs it. */
GArray *sym_check(const SymIndexInfo *info);

/* Fails, with the first finding that blocks profiles, if there is one. */
bool sym_check_for_profiles(const SymIndexInfo *info, GError **error);

/* Orders the indexes of one build: a richer one has the greater number, which is never negative. */
int64_t sym_check_richness(const SymIndexInfo *info);
