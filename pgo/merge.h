/* One profile from several builds of a program. */
#pragma once

#include "pgo/profile.h"

typedef struct {
    const Profile *profile;
    /* Counts already stand for CPU time, so this is 1 unless the caller has decay left to apply. */
    double weight;
} ProfilePart;

/* Sums parts of one flavor, which are given newest build first. Where a function's source changed, only the builds
 * that agree with the newest one to have run it shape its profile; it keeps the heat that all of them gave it. */
Profile *profile_merge(const ProfilePart *parts, size_t count, GError **error);

/* A copy for a newer build that has few samples or none: where lines have moved within a function, their counts move
 * with them. Pseudo-probes and Go, which have no columns to go by, stay as they are. */
Profile *profile_fit(const Profile *profile, const SymIndex *build);

/* A copy without the detail that is too cold to change what a compiler does. Publish this. */
Profile *profile_trim(const Profile *profile);
