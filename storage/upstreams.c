#include "storage/upstreams.h"

#include "storage/sql.h"

bool upstreams_request(Db *db, const char *upstream, const char *build_id, GError **error)
{
    /* A job that is running or failing is left to its own pace. */
    return sql_run(
        db,
        "SELECT enqueue_job($1, 'fetch', $2, now())"
        " WHERE NOT EXISTS (SELECT FROM upstream_misses WHERE upstream = $1 AND build_id = $2 AND retry_at > now())"
        " AND NOT EXISTS (SELECT FROM jobs WHERE queue = $1 AND kind = 'fetch' AND subject = $2"
        "                 AND (lease IS NOT NULL OR failures > 0))",
        SQL_ARGS(upstream, build_id), error);
}

bool upstreams_note_miss(Db *db, const char *upstream, const char *build_id, GError **error)
{
    return sql_run(
        db,
        "WITH miss AS ("
        "  INSERT INTO upstream_misses AS m VALUES ($2, $1, 1, now() + interval '5 s')"
        "  ON CONFLICT (build_id, upstream) DO UPDATE SET misses = m.misses + 1,"
        "  retry_at = now() + least(interval '5 s' * 2 ^ least(m.misses, 20), interval '6 hours') RETURNING retry_at)"
        " SELECT enqueue_job($1, 'fetch', $2, retry_at) FROM miss"
        " WHERE EXISTS (SELECT FROM wanting_builds WHERE build_id = $2)",
        SQL_ARGS(upstream, build_id), error);
}

bool upstreams_forget_misses(Db *db, const char *build_id, GError **error)
{
    return sql_run(db, "DELETE FROM upstream_misses WHERE build_id = $1", SQL_ARGS(build_id), error);
}

bool upstreams_expire_misses(Db *db, GError **error)
{
    return sql_run(db, "DELETE FROM upstream_misses WHERE retry_at < now() - interval '7 days'", SQL_NO_ARGS, error);
}

json_t *upstreams_states(Db *db, const char *build_id, GError **error)
{
    return sql_query_json(
        db,
        "SELECT coalesce(json_object_agg(coalesce(queue, upstream), json_strip_nulls(json_build_object('error', "
        "last_error,"
        "  'state', CASE WHEN failures > 0 THEN 'failing' WHEN lease IS NOT NULL OR run_at <= now() THEN 'asking'"
        "           ELSE 'missing' END))), '{}')"
        " FROM (SELECT * FROM jobs WHERE kind = 'fetch' AND subject = $1) j"
        " FULL JOIN (SELECT * FROM upstream_misses WHERE build_id = $1) m ON upstream = queue",
        SQL_ARGS(build_id), error);
}

bool upstreams_standing(Db *db, const char *build_id, BuildStanding *standing, GError **error)
{
    g_autoptr(PGresult) rows =
        sql_query(db,
                  "SELECT EXISTS (SELECT FROM wanting_builds WHERE build_id = $1),"
                  " coalesce((SELECT bool_and(is_public) FROM builds WHERE build_id = $1), is_system_build($1))",
                  SQL_ARGS(build_id), error);
    if (rows)
        *standing = (BuildStanding){sql_bool(rows, 0, 0), sql_bool(rows, 0, 1)};
    return rows != NULL;
}

char **upstreams_wanted_builds(Db *db, GError **error)
{
    return sql_query_strings(db, "SELECT build_id FROM wanting_builds", SQL_NO_ARGS, error);
}
