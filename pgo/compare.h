/* How far apart two profiles are, or a profile and a build. Nothing here depends on the counts' scale or on which
 * calls a build happened to inline. */
#pragma once

#include "pgo/profile.h"

/* From 0, when a compiler would learn the same from both, to 1, when they share nothing or differ in flavor. */
double profile_drift(const Profile *published, const Profile *candidate);

/* Whether a drift is more than sampling noise and a rebuild explain, for a candidate made from that many samples,
 * traced or not. */
bool profile_drift_is_real(double drift, uint64_t candidate_samples);

/* The share of profile's execution, 0 to 1, that is in functions which this build still has, unchanged. */
double profile_match(const Profile *profile, const SymIndex *build);

typedef struct {
    char *function;                   /* the linkage name */
    double share_before, share_after; /* of all execution, 0 to 1, wherever the function was inlined */
    bool source_changed;
} ProfileChange;

/* A GArray of ProfileChange that owns its names: at most limit functions, those that moved most first. */
GArray *profile_changes(const Profile *before, const Profile *after, size_t limit);
