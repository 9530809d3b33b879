/* Uploaded files are indexed by a job, so that only the replicas that run jobs need the memory for it. */
#pragma once

#include "service/job_kinds.h"

/* Has uploads_adopt run on some replica, and waits for its result. */
bool indexing_await(Service *service, const char *build_id, int owner, const json_t *files, bool *stored,
                    GError **error);

JobFunc indexing_run_job;
