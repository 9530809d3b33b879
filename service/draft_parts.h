/* The first half of making a draft, for draft.c only: which builds go in, and the sum of each one's counts. */
#pragma once

#include "service/draft.h"
#include "service/sum.h"

enum { MAX_MERGED_BUILDS = 16 };

#define UNUSED_FILTERED "excluded or not selected"

/* One build on its way into the draft. */
typedef struct {
    const Build *build;
    json_t *filter;
    GArray *hours;        /* BuildHour */
    int64_t samples;      /* in those hours */
    int64_t last_hour;    /* of those that pass the filter; 0 if none does */
    double heat;          /* its samples in the line's average day */
    double weight;        /* of its sum */
    int64_t retired_hour; /* last_hour, if that is before the line's last two days; else 0 */
    Sum *sum;
    /* Set by draft.c: */
    HeldIndex *index;
    Profile *profile;
    ProfileUsage usage;
    GError *problem; /* why it has no profile */
} Part;

typedef struct {
    Service *service;
    const Name *name;
    const json_t *selector;
    char *user; /* of the stored sums */
    Draft *draft;
    const Build *newest; /* of the compatible builds, sampled or not */
    GPtrArray *parts;    /* newest first */
    int64_t first_hour, last_hour;
    bool may_lag;
} Drafter;

void part_free(void *data);

/* Fills parts, and counts in the draft the samples of the builds and hours that it leaves out. */
bool drafter_sum_parts(Drafter *drafter, const char *flavor, const GArray *builds, GError **error);
void drafter_leave_out(Drafter *drafter, const char *reason, int64_t samples);
