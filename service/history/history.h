/* Adds up the part of history (storage/pieces.h) that a selection takes, from the coarsest pieces that hold it. */
#pragma once

#include "service/history/contents.h"
#include "service/service.h"
#include "storage/pieces.h"

enum { HISTORY_MAX_PATHS = 8000000 };

/* Refuses more call paths than that. */
bool history_check_paths(uint64_t paths, GError **error);

/* A copy of a filter (service/filter.h) whose periods, selected and excepted, are widened to the resolution that is
 * kept of them. */
json_t *history_widen(const Horizons *horizons, const json_t *filter, bool by_host);

/* filter is widened, and makes no exception for a period. With may_lag, a crowd of batches that will soon be in a
 * roll-up is left out, and the sum says so. */
Sum *history_read_counts(Service *service, const char *build_id, const json_t *filter, bool may_lag, GError **error);

/* Adds to one side of sum. selection is as in service/stacks/selection.h. group_key may be NULL. */
bool history_add_stacks(Service *service, StackSum *sum, Side side, const char *event, const char *group_key,
                        const json_t *selection, GError **error);
