/* The difference between two builds within cells of like conditions, and its variance by the jackknife: how far it
 * moves when each host, or each day, is left out. However many points a host has, it counts as one observation, so
 * correlation between its points does no harm. With one cell, this is Welch's test or the paired t-test. */
#pragma once

#include "pgo/gains/estimate.h"

typedef enum { ARM_BASE, ARM_BUILD, ARMS } Arm;
typedef enum { BY_HOST, BY_DAY, CLUSTERINGS } Clustering;

typedef struct {
    uint64_t cell;
    uint32_t clusters[CLUSTERINGS];
    Arm arm;
    double log_cost;
    guint origin; /* the caller's own */
    /* Set by contrast_new: */
    guint cell_number;
    double weight; /* its part in its arm's mean */
} Point;

typedef struct Contrast Contrast;

/* Borrows a GArray of Point. Reorders it, and removes the points of cells that lack an arm. */
Contrast *contrast_new(GArray *points);
void contrast_free(Contrast *contrast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Contrast, contrast_free)

/* NAN if no point is left. */
double contrast_log_gain(const Contrast *contrast);

typedef struct {
    unsigned clusters[ARMS], in_both; /* the first two include the last */
    Spread spread;                    /* NAN if one cluster holds all of an arm */
    /* The degrees of freedom if all clusters were equally noisy. A few that happen to agree look surer than that. */
    double most_freedom;
} Jackknife;

Jackknife contrast_jackknife(Contrast *contrast, Clustering clustering);
