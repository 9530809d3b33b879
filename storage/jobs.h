/* The job queue. A worker holds a lease on its job; if the lease runs out, another takes over. A job that is asked
 * for twice runs once, unless it is already running, so every job must be safe to repeat. All times are PostgreSQL's.
 */
#pragma once

#include <stdint.h>

#include "storage/db.h"

/* Each queue has workers of its own, so that slow work delays only its like. Every upstream is a queue too. */
#define JOBS_MAIN_QUEUE ""
#define JOBS_INDEX_QUEUE "index"
#define JOBS_HOSTS_QUEUE "hosts" /* roll-ups by host, which can wait for an idle core */
#define JOBS_CHORES_QUEUE "chores"

#define JOB_REFRESH "refresh"             /* subject: a name */
#define JOB_FETCH "fetch"                 /* subject: a build-id; the queue is the upstream */
#define JOB_ROLL_UP_SERVICE "roll-up"     /* subject: a stream */
#define JOB_ROLL_UP_HOSTS "roll-up-hosts" /* subject: a shard */
#define JOB_EXPIRE "expire"
#define JOB_GAINS "gains" /* subject: a name */
#define JOB_SWEEP "sweep"
#define JOB_SWEEP_WORK "sweep-work"

enum { JOB_LEASE_S = 15 };

typedef struct {
    int64_t id;
    char *kind, *subject, *lease;
    unsigned failures; /* in a row, before this run; losing its worker is one */
} Job;

void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

/* A job that is already waiting keeps the earlier of the two times. */
bool jobs_enqueue(Db *db, const char *queue, const char *kind, const char *subject, int64_t delay_s, GError **error);
/* Makes a job with no subject due, unless it is in the queue already. */
bool jobs_ensure(Db *db, const char *queue, const char *kind, GError **error);

/* Sets *job to NULL if none is due. */
bool jobs_claim(Db *db, const char *queue, Job **job, GError **error);
bool jobs_renew(Db *db, const Job *job, GError **error);
/* If the clock was set back, makes the jobs due that would wait for it to catch up. */
bool jobs_follow_clock(Db *db, GError **error);

/* These three do nothing for a worker that has lost its lease. Unless period_s is 0, the job runs again after it. */
bool jobs_finish(Db *db, const Job *job, int64_t period_s, GError **error);
/* The job runs again after a pause that doubles each time, up to five minutes. */
bool jobs_fail(Db *db, const Job *job, const char *failure, GError **error);
/* Leaves it to another worker, at once. */
bool jobs_release(Db *db, const Job *job, GError **error);

/* {"kinds": [{"kind", "due", "running", "failing", "later", "waited_s"}], "failing": [{"kind", "subject", "failures",
 * "error", "retry_in_s"}]}, with the hundred that failed most. waited_s is that of the job that has been due longest.
 */
json_t *jobs_report(Db *db, GError **error);
/* Makes the failing jobs due now, and counts them. */
bool jobs_retry(Db *db, int64_t *count, GError **error);
