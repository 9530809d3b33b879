/* Orders to samplers, which users know as profiling jobs, and each host's progress. docs/stacks.md has the JSON. */
#pragma once

#include <stdint.h>

#include "storage/tokens.h"

/* Gives a checked request to the live samplers that it selects. *id is 0 if there are none. */
bool orders_add(Db *db, int owner, const json_t *request, int64_t *id, GError **error);

/* Of an owner's that some host has yet to finish. */
bool orders_count_open(Db *db, int owner, int64_t *count, GError **error);

/* Those of the hosts that have no live sampler. */
char **orders_absent_hosts(Db *db, const json_t *hosts, GError **error);

/* An array of that order with its hosts; or, if id is 0, of the newest 100 without them. */
json_t *orders_describe(Db *db, int scope, int64_t id, GError **error);

/* *is_allowed is false if the scope has no such order. One that has ended stays as it is. */
bool orders_cancel(Db *db, int64_t id, int scope, bool *is_allowed, GError **error);

/* Takes a heartbeat's checked reports, and returns the orders that its sampler should be running. */
json_t *orders_exchange(Db *db, const char *sampler, const json_t *reports, GError **error);
