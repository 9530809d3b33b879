/* The job queue. A worker holds a lease on its job; if the lease runs out, another takes over. A job that is asked
 * for twice runs once, unless it is already running, so every job must be safe to repeat. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

#define JOBS_MAIN_QUEUE ""
#define JOB_REFRESH "refresh" /* subject: a name */
#define JOB_FETCH "fetch"     /* subject: a build-id; the queue is the upstream */
#define JOB_SWEEP "sweep"

enum { JOB_LEASE_S = 15 };

typedef struct {
    int64_t id;
    char *kind, *subject, *lease;
    unsigned failures; /* in a row, before this run */
} Job;

void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

/* A job that is already waiting keeps the earlier of the two times. */
bool jobs_enqueue(Db *db, const char *queue, const char *kind, const char *subject, int64_t delay_s, GError **error);

/* Sets *job to NULL if none is due. */
bool jobs_claim(Db *db, const char *queue, Job **job, GError **error);
bool jobs_renew(Db *db, const Job *job, GError **error);
/* With a failure, the job runs again after a pause that doubles each time, up to five minutes. */
bool jobs_finish(Db *db, const Job *job, const char *failure, GError **error);
