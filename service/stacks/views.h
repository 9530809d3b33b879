/* What there is to select, and a selection's weight over time. docs/stacks.md has both replies. */
#pragma once

#include "base/json.h"
#include "service/stacks/query.h"

/* Of the query, this reads the service and since. */
json_t *stacks_choices(Service *service, const Caller *caller, const StacksQuery *query, GError **error);
json_t *stacks_timeline(Service *service, const Caller *caller, const StacksQuery *query, GError **error);
