#include "storage/index_requests.h"

#include "storage/jobs.h"
#include "storage/sql.h"

bool index_requests_add(Db *db, const char *build_id, int owner, const json_t *files, int64_t *id, GError **error)
{
    g_autofree char *text = json_dumps(files, JSON_COMPACT);
    return sql_query_int(
        db,
        "WITH added AS (INSERT INTO index_requests (build_id, owner_id, files) VALUES ($1, $2, $3) RETURNING id)"
        " SELECT id, enqueue_job('" JOBS_INDEX_QUEUE "', '" JOB_INDEX "', id::text, now()) FROM added",
        SQL_ARGS(build_id, SQL_INT(owner), text), id, error);
}

json_t *index_requests_get(Db *db, const char *id, GError **error)
{
    return sql_query_json(
        db,
        "SELECT coalesce((SELECT json_build_object('build_id', build_id, 'owner', owner_id, 'files', files)"
        " FROM index_requests WHERE id = $1 AND outcome IS NULL), '{}')",
        SQL_ARGS(id), error);
}

bool index_requests_answer(Db *db, const char *id, const json_t *outcome, GError **error)
{
    g_autofree char *text = json_dumps(outcome, JSON_COMPACT);
    return sql_run(db, "UPDATE index_requests SET outcome = $2 WHERE id = $1 AND outcome IS NULL", SQL_ARGS(id, text),
                   error);
}

json_t *index_requests_progress(Db *db, int64_t id, GError **error)
{
    return sql_query_json(db,
                          "SELECT json_build_object('outcome', (SELECT outcome FROM index_requests WHERE id = $1),"
                          " 'is_attended', EXISTS (SELECT FROM jobs WHERE queue = '" JOBS_INDEX_QUEUE
                          "' AND leased_until > now()))",
                          SQL_ARGS(SQL_INT(id)), error);
}

bool index_requests_remove(Db *db, int64_t id, GError **error)
{
    return sql_run(db, "DELETE FROM index_requests WHERE id = $1 OR created_at < now() - interval '1 day'",
                   SQL_ARGS(SQL_INT(id)), error);
}
