/* Saves resolving the same counts at every refresh, for builds that no longer run. */
#pragma once

#include "pgo/profile.h"
#include "service/service.h"

/* profile_build, with the last result for each user and build kept as a derived blob. */
Profile *profile_cache_build(Service *service, const char *user, Counts *counts, const SymIndex *index,
                             ProfileUsage *usage, GError **error);
