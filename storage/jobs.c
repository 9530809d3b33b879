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

bool jobs_ensure(Db *db, const char *queue, const char *kind, GError **error)
{
    return sql_run(db,
                   "INSERT INTO jobs (queue, kind, subject, run_at) VALUES ($1, $2, '', now()) ON CONFLICT DO NOTHING",
                   SQL_ARGS(queue, kind), error);
}

bool jobs_claim(Db *db, const char *queue, Job **job, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db,
        "UPDATE jobs SET run_at = 'infinity', lease = gen_random_uuid(), leased_until = now() + $2 * interval '1 s',"
        " failures = failures + (lease IS NOT NULL)::int,"
        " last_error = CASE WHEN lease IS NULL THEN last_error ELSE 'the server that ran it was lost' END"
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

bool jobs_follow_clock(Db *db, GError **error)
{
    return sql_run(
        db,
        "UPDATE jobs SET run_at = now(), leased_until = CASE WHEN lease IS NOT NULL THEN now() END"
        " WHERE id IN (SELECT id FROM jobs WHERE timed_at > clock_timestamp() + interval '5 s' FOR UPDATE SKIP LOCKED)",
        SQL_NO_ARGS, error);
}

bool jobs_finish(Db *db, const Job *job, int64_t period_s, GError **error)
{
    const char *id = SQL_INT(job->id);
    if (!period_s && !sql_run(db, "DELETE FROM jobs WHERE id = $1 AND lease = $2 AND run_at = 'infinity'",
                              SQL_ARGS(id, job->lease), error))
        return false;
    return sql_run(db,
                   "UPDATE jobs SET lease = NULL, leased_until = NULL, failures = 0, last_error = NULL,"
                   " run_at = least(run_at, now() + $3 * interval '1 s') WHERE id = $1 AND lease = $2",
                   SQL_ARGS(id, job->lease, period_s ? SQL_INT(period_s) : NULL), error);
}

bool jobs_fail(Db *db, const Job *job, const char *failure, GError **error)
{
    return sql_run(db,
                   "UPDATE jobs SET lease = NULL, leased_until = NULL, failures = failures + 1, last_error = $3,"
                   " run_at = least(run_at, now() + least(2 ^ least(failures, 10), 300) * interval '1 s')"
                   " WHERE id = $1 AND lease = $2",
                   SQL_ARGS(SQL_INT(job->id), job->lease, failure), error);
}

bool jobs_release(Db *db, const Job *job, GError **error)
{
    return sql_run(db, "UPDATE jobs SET lease = NULL, leased_until = NULL, run_at = now() WHERE id = $1 AND lease = $2",
                   SQL_ARGS(SQL_INT(job->id), job->lease), error);
}

bool jobs_retry(Db *db, int64_t *count, GError **error)
{
    return sql_query_int(
        db,
        "WITH hastened AS (UPDATE jobs SET run_at = now() WHERE failures > 0 AND lease IS NULL RETURNING 1)"
        " SELECT count(*) FROM hastened",
        SQL_NO_ARGS, count, error);
}

/* clang-format off */

json_t *jobs_report(Db *db, GError **error)
{
    return sql_query_json(db,
        "WITH job AS (SELECT *, coalesce(leased_until, run_at) AS due_at FROM jobs) SELECT json_build_object("
        " 'kinds', " SQL_ROWS(
            "SELECT kind, count(*) FILTER (WHERE due_at <= now()) AS due,"
            " count(*) FILTER (WHERE leased_until > now()) AS running, count(*) FILTER (WHERE failures > 0) AS failing,"
            " count(*) FILTER (WHERE due_at > now() AND lease IS NULL) AS later,"
            " " SQL_UNIX("now() - least(min(due_at), now())") " AS waited_s FROM job GROUP BY 1 ORDER BY 1") ","
        " 'failing', " SQL_ROWS(
            "SELECT kind, subject, failures, last_error AS error,"
            " CASE WHEN lease IS NULL THEN " SQL_UNIX("greatest(due_at, now()) - now()") " END AS retry_in_s"
            " FROM job WHERE failures > 0 ORDER BY failures DESC, id LIMIT 100") ")",
        SQL_NO_ARGS, error);
}
