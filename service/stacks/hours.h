/* Sums a selection hour by hour. The sum of a whole hour is kept as a derived blob, so the same selection later reads
 * only the batches that have arrived since. */
#pragma once

#include "service/service.h"
#include "service/stacks/stack_sum.h"

#define STACK_HOURS_FOLDER "stack-sums"

enum { STACK_HOURS_LIFE_S = 7 * 86400, STACKS_MAX_PATHS = 8000000 };

/* Refuses more paths than that. */
bool stack_paths_check(uint64_t paths, GError **error);

/* group_key may be NULL. */
bool stack_hours_add(Service *service, StackSum *sum, Side side, const char *event, const char *group_key,
                     const json_t *selection, GError **error);
