/* Profiling on demand. Users call an order a job; docs/stacks.md has the JSON. */
#pragma once

#include "service/service.h"

/* A copy with every member present, in the form that samplers take. */
json_t *order_check(const json_t *request, GError **error);

/* These three return the order as it then stands. id is users' text. */
json_t *order_start(Service *service, const Caller *caller, const json_t *request, GError **error);
json_t *order_report(Service *service, const Caller *caller, const char *id, GError **error);
json_t *order_cancel(Service *service, const Caller *caller, const char *id, GError **error);

json_t *order_list(Service *service, const Caller *caller, GError **error);
