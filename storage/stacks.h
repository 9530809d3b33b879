/* Which stacks there are. Events are in lower case. */
#pragma once

#include "storage/batches.h"

/* {"events", "services", "last_hour"}: what there is to select. last_hour is that of the event and service. */
json_t *stack_choices(Db *db, const char *event, const char *service, GError **error);
