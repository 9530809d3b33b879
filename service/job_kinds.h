/* Every kind of background job, but for fetching, whose queues depend on the upstreams. */
#pragma once

#include "service/service.h"
#include "storage/jobs.h"

/* Must be safe to repeat, and even to run twice at once. A long one gives up when service->stopping is set. */
typedef bool JobFunc(Service *service, const char *subject, GError **error);

typedef struct {
    const char *name, *queue;
    JobFunc *run;
    int64_t period_s; /* unless 0, one replica runs it, with an empty subject, this long after its last run */
} JobKind;

/* Ends with a kind that has no name. */
extern const JobKind job_kinds[];

/* NULL if there is none. */
const JobKind *job_kind_find(const char *name);
