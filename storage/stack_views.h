/* Which stacks there are, and when. A selection is as in service/stacks/selection.h, and events are in lower case. */
#pragma once

#include "base/json.h"
#include "storage/db.h"

/* An array of the services that have had stacks since that time. */
json_t *stack_views_services(Db *db, int64_t since, GError **error);
/* {"events", "hosts", "labels", "builds"} of those services, or with NULL of all. Builds have the names in scope. */
json_t *stack_views_choices(Db *db, const json_t *services, int64_t since, int scope, GError **error);

/* {"events", "services", "last_hour"}, for advice when nothing was found. services are those of the event, and
 * last_hour is that of the event in the service, which may be NULL. */
json_t *stack_views_alternatives(Db *db, const char *event, const char *service, GError **error);

typedef struct {
    int64_t since, until, step_s; /* both ends are multiples of the step */
} Steps;

/* An array with the event's weight in each step. The selection's own period and build play no part. */
json_t *stack_views_weights(Db *db, const char *event, const json_t *selection, bool by_host, Steps steps,
                            GError **error);
