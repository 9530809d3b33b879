/* The profile that a line would have if a version were made now, and what became of every sample. */
#pragma once

#include "pgo/format.h"
#include "service/index_cache.h"
#include "service/service.h"
#include "storage/names.h"

/* A profile counts as ready, and its versions as mature, from this many traced samples on.
 * This many traces give about nine tenths of the gain of three times as many; docs/performance.md has the curve. */
enum { PROFILE_READY_TRACED_SAMPLES = 20000 };

/* 1 or more once a profile of these samples is ready. */
double draft_readiness(int64_t samples, int64_t traced);

typedef struct {
    Profile *profile; /* trimmed; NULL if none could be made */
    /* For a format that fits one exact build. The index may be NULL. */
    Counts *counts;
    HeldIndex *index;
    GError *problem; /* set if there is nothing to publish; always ANNEAL_ERROR_NOT_FOUND, with a remedy */

    int64_t received; /* samples: used, plus the total of unused */
    int64_t used, traced;
    double range_ns, point_ns; /* the CPU time that was used, with and without branch records */
    GArray *unused;            /* Tally */
    json_t *builds;            /* [{"build_id", "release", "share"}] of those that went in */
    char *capped_host;         /* the host that was kept from dominating, or NULL */
    bool is_lagging;           /* it lacks batches whose roll-up will ask for another refresh */
} Draft;

/* The Build values that a selector's release and build_id choose, newest first. */
GArray *draft_builds(Service *service, const Name *name, const json_t *selector, GError **error);

/* The format that a line's flavor names, if it is one that fits one exact build; else NULL. */
const ProfileFormat *draft_exact_format(const char *flavor);

/* builds come from draft_builds. With a NULL flavor, none of them is compatible. */
Draft *draft_make(Service *service, const Name *name, const char *flavor, const json_t *selector, const GArray *builds,
                  GError **error);
/* The same, but it spares itself a crowd of batches that are about to be rolled up. */
Draft *draft_make_from_roll_ups(Service *service, const Name *name, const char *flavor, const json_t *selector,
                                const GArray *builds, GError **error);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)
