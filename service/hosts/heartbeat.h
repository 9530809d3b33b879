/* The server's side of wire/heartbeat.h. */
#pragma once

#include "service/service.h"

/* A copy with the members that this release knows, each present and of its proper type and size. */
json_t *heartbeat_check(const json_t *request, GError **error);

json_t *heartbeat_answer(Service *service, const json_t *request, GError **error);
