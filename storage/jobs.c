#include "storage/jobs.h"

#include "storage/sql.h"

void job_free(Job *job)
{
    if (!job)
        return;
    g_free(job->kind);
    g_free(job->subject);
    g_free(job->lease);
    g_free(job);
}

bool jobs_enqueue(Db *db, const char *queue, const char *kind, const char *subject, int64_t delay_s, GError **error)
{
    return sql_run(db, "SELECT enqueue_job($1, $2, $3, now() + $4 * interval '1 s')",
                   SQL_ARGS(queue, kind, subject, SQL_INT(delay_s)), error);
}

bool jobs_claim(Db *db, const char *queue, Job **job, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db,
        "UPDATE jobs SET run_at = 'infinity', lease = gen_random_uuid(), leased_until = now() + $2 * interval '1 s'"
        " WHERE id = (SELECT id FROM jobs WHERE queue = $1 AND coalesce(leased_until, run_at) <= now()"
        "             ORDER BY coalesce(leased_until, run_at) LIMIT 1 FOR UPDATE SKIP LOCKED)"
        " RETURNING id, kind, subject, lease, failures",
        SQL_ARGS(queue, SQL_INT(JOB_LEASE_S)), error);
    *job = NULL;
    if (rows && PQntuples(rows)) {
        *job = g_new(Job, 1);
        **job = (Job){sql_int(rows, 0, 0), g_strdup(sql_text(rows, 0, 1)), g_strdup(sql_text(rows, 0, 2)),
                      g_strdup(sql_text(rows, 0, 3)), (unsigned)sql_int(rows, 0, 4)};
    }
    return rows != NULL;
}

bool jobs_renew(Db *db, const Job *job, GError **error)
{
    return sql_run(db, "UPDATE jobs SET leased_until = now() + $3 * interval '1 s' WHERE id = $1 AND lease = $2",
                   SQL_ARGS(SQL_INT(job->id), job->lease, SQL_INT(JOB_LEASE_S)), error);
}

bool jobs_finish(Db *db, const Job *job, const char *failure, GError **error)
{
    const char *id = SQL_INT(job->id);
    if (failure)
        return sql_run(db,
                       "UPDATE jobs SET lease = NULL, leased_until = NULL, failures = failures + 1, last_error = $3,"
                       " run_at = least(run_at, now() + least(2 ^ least(failures, 10), 300) * interval '1 s')"
                       " WHERE id = $1 AND lease = $2",
                       SQL_ARGS(id, job->lease, failure), error);
    return sql_run(db, "DELETE FROM jobs WHERE id = $1 AND lease = $2 AND run_at = 'infinity'",
                   SQL_ARGS(id, job->lease), error) &&
           sql_run(db,
                   "UPDATE jobs SET lease = NULL, leased_until = NULL, failures = 0, last_error = NULL"
                   " WHERE id = $1 AND lease = $2",
                   SQL_ARGS(id, job->lease), error);
}
