/* This server as one of several on a database: what it is there for, and whether it can do that now. */
#pragma once

#include "service/service.h"

/* Reads a list such as "ingest,queries". */
bool replica_parse_duties(const char *text, unsigned *duties, GError **error);

bool replica_has_duty(const Service *service, Duty duty);
/* Fails with ANNEAL_ERROR_UNAVAILABLE, so that the client keeps its data, unless this replica may do that now. */
bool replica_check_duty(const Service *service, Duty duty, GError **error);

/* Once a newer release has changed the schema, this replica does nothing more. */
bool replica_check_schema(Service *service, GError **error);
/* Whether to send it requests: it is not stopping, and reaches the database and the blob store. Logs each change. */
bool replica_is_ready(Service *service);

/* As jobs_report. */
json_t *replica_report_queue(Service *service, GError **error);
/* {"retried": count} */
json_t *replica_retry_jobs(Service *service, GError **error);
