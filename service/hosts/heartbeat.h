/* The server's side of wire/heartbeat.h. */
#pragma once

#include "service/service.h"

/* A copy with the members that this release knows, each present and of its proper type and size. */
json_t *heartbeat_check(const json_t *request, GError **error);

/* The factor on a build's branch records, given the samples of its last day and week and the share that was traced. */
double heartbeat_appetite(double last_day, double last_week, double traced_share);

json_t *heartbeat_answer(Service *service, const json_t *request, GError **error);
