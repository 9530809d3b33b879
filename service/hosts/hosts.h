/* What users see of the fleet's hosts. docs/stacks.md has the JSON. */
#pragma once

#include "service/service.h"

/* host may be NULL, for all. */
json_t *hosts_report(Service *service, const char *host, GError **error);

/* since and until are users' text, or NULL for the last hour. */
json_t *hosts_report_telemetry(Service *service, const char *host, const char *since, const char *until,
                               GError **error);

/* Forgets old samplers, telemetry, jobs and uploaded binaries. */
bool hosts_sweep(Service *service, GError **error);
