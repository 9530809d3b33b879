/* Which builds are compared, and what their difference may be called. A contender is an item of gains_contenders. */
#pragma once

#include "base/json.h"

#define KIND_PGO "pgo"         /* the same revision, with a profile against none */
#define KIND_PROFILE "profile" /* the same revision, with another profile */
#define KIND_RELEASE "release" /* anything else may have changed too */

typedef struct {
    const json_t *base, *build;
} Pair;

const char *pair_kind(Pair pair);

bool contender_has_profile(const json_t *contender);
bool contender_has_data(const json_t *contender);
/* Its release, or else the start of its build-id. The caller frees it. */
char *contender_label(const json_t *contender);

/* text is a release or the start of a build-id. Of a release's builds, it takes the newest that is no baseline. */
const json_t *contenders_find(const json_t *all, const char *text, GError **error);
/* A baseline has no profile, and another build of its revision has one. It is no step in the line of releases. */
bool contenders_is_baseline(const json_t *all, const json_t *contender);
/* These three give NULL if there is none. */
const json_t *contenders_newest(const json_t *all);
const json_t *contenders_baseline_of(const json_t *all, const json_t *build);
/* The one that it follows, passing over builds that were never measured. */
const json_t *contenders_before(const json_t *all, const json_t *build);
