#include "storage/gains.h"

#include "storage/jobs.h"
#include "storage/sql.h"
#include "storage/work.h"

#define NOW "extract(epoch FROM now())::float8"

/* clang-format off */

/* The version of the name that has the file b.profile. */
#define VERSION_OF_BUILD                                                                                               \
    " LEFT JOIN LATERAL (SELECT v.* FROM version_files f JOIN versions v ON v.id = f.version_id"                       \
    "  JOIN lines l ON l.id = v.line_id WHERE f.digest = b.profile AND l.name_id = n.id ORDER BY v.id DESC LIMIT 1) v ON true"

json_t *gains_contenders(Db *db, const Name *name, GError **error)
{
    /* Meters see whole processes but only where work is counted; samples see every host, but only the binary's code. */
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT key, b.build_id, release, revision, profile, " SQL_UNIX("registered_at") " AS registered_at,"
            " split_part(d.flavor, '/', 1) AS arch, reports, v.digest AS version, metered.cores IS NOT NULL AS has_work,"
            " key IN (SELECT unnest(ARRAY[base, build]) FROM gain_records"
            "         WHERE name_id = $1 AND comparison -> 'production' ->> 'design' IS NOT NULL) AS has_record,"
            " (SELECT " SQL_UNIX("max(last_at)") " FROM build_totals WHERE build_id = b.build_id) AS sampled_at,"
            " greatest(metered.cores, sampled.cores) AS cores"
            " FROM names n CROSS JOIN contenders(n.id) b LEFT JOIN best_debug_set(b.build_id, n.owner_id) d ON true"
            VERSION_OF_BUILD ","
            " LATERAL (SELECT sum(cpu_seconds) / (max(until) - min(since)) AS cores FROM ("
            "   SELECT * FROM work_hours WHERE name_id = $1 AND build_id = b.build_id ORDER BY hour DESC LIMIT 24) h) metered,"
            " LATERAL (SELECT sum(cpu_seconds) / greatest(least(max(hour) * 3600.0 + 3600, " NOW ") - min(hour) * 3600.0, 60)"
            "   AS cores FROM (SELECT * FROM build_hours WHERE build_id = b.build_id ORDER BY hour DESC LIMIT 24) h) sampled"
            " WHERE n.id = $1 ORDER BY b.registered_at DESC, key"),
        SQL_ARGS(SQL_INT(name->id)), error);
}

bool gains_add_report(Db *db, const Name *name, const char *build_id, const char *release, const json_t *report,
                      int64_t *id, bool *is_new, GError **error)
{
    g_autofree char *text = json_dumps(json_object_get(report, "benchmarks"), JSON_COMPACT);
    g_autoptr(PGresult) rows = sql_query(db,
        "INSERT INTO benchmark_reports AS t (name_id, build_id, release, format, runs, benchmarks, digest)"
        " VALUES ($1, $2::text, $3::text, $4, $5, $6::text::jsonb, md5(coalesce($2, $3) || $6))"
        " ON CONFLICT (name_id, digest) DO UPDATE SET format = t.format RETURNING id, reported_at = now()",
        SQL_ARGS(SQL_INT(name->id), build_id, release, json_text(report, "format"), SQL_INT(json_int(report, "runs")), text),
        error);
    if (!rows)
        return false;
    *id = sql_int(rows, 0, 0);
    *is_new = sql_bool(rows, 0, 1);
    return sql_run(db,
        "WITH dropped AS (DELETE FROM benchmark_reports WHERE id IN ("
        "  SELECT unnest(reports[:cardinality(reports) - $2]) FROM contenders($1)))"
        " SELECT enqueue_job('" JOBS_CHORES_QUEUE "', '" JOB_GAINS "', $3, now())",
        SQL_ARGS(SQL_INT(name->id), SQL_INT(GAINS_REPORTS_A_BUILD), name->text), error);
}

bool gains_remove_report(Db *db, const Name *name, int64_t id, int64_t *removed, GError **error)
{
    return sql_query_int(db,
        "WITH gone AS (DELETE FROM benchmark_reports WHERE name_id = $1 AND id = $2 RETURNING id),"
        " records AS (DELETE FROM gain_records WHERE name_id = $1 AND EXISTS (SELECT FROM gone)"
        "   AND comparison -> 'production' ->> 'design' IS NULL)"
        " SELECT count(*), enqueue_job('" JOBS_CHORES_QUEUE "', '" JOB_GAINS "', $3, now()) FROM gone",
        SQL_ARGS(SQL_INT(name->id), SQL_INT(id), name->text), removed, error);
}

json_t *gains_list_reports(Db *db, const Name *name, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT id, release, build_id, format, jsonb_array_length(benchmarks) AS benchmarks, runs,"
            SQL_UNIX("reported_at") " AS reported_at FROM benchmark_reports WHERE name_id = $1 ORDER BY id DESC LIMIT 100"),
        SQL_ARGS(SQL_INT(name->id)), error);
}

json_t *gains_read_reports(Db *db, const Name *name, const json_t *ids, GError **error)
{
    g_autofree char *text = json_dumps(ids, JSON_COMPACT);
    return sql_query_json(db,
        "SELECT coalesce(json_agg(benchmarks ORDER BY id), '[]') FROM benchmark_reports"
        " WHERE name_id = $1 AND id IN (SELECT jsonb_array_elements($2)::bigint)",
        SQL_ARGS(SQL_INT(name->id), text), error);
}

json_t *gains_find_record(Db *db, const Name *name, const char *base, const char *build, unsigned days_needed,
                          GError **error)
{
    return sql_query_json(db,
        "SELECT coalesce((SELECT json_build_object('comparison', comparison, 'is_final', ("
        "  SELECT r.computed_at > max(received_at) + interval '1 hour' OR min(until) < " NOW " - $4 * 86400 OR count(*) < 2"
        "  FROM (SELECT max(received_at) AS received_at, max(until) AS until FROM work_hours"
        "        WHERE name_id = $1 AND build_id IN ($2::text, $3::text) GROUP BY build_id) ends))"
        " FROM gain_records r WHERE name_id = $1 AND base = $2 AND build = $3), '{}')",
        SQL_ARGS(SQL_INT(name->id), base, build, SQL_INT(WORK_LIFE_DAYS - days_needed)), error);
}

bool gains_keep_record(Db *db, const Name *name, const char *base, const char *build, const json_t *comparison,
                       GError **error)
{
    g_autofree char *text = json_dumps(comparison, JSON_COMPACT);
    return sql_run(db,
        "INSERT INTO gain_records (name_id, base, build, comparison) VALUES ($1, $2, $3, $4)"
        " ON CONFLICT (name_id, build, base) DO UPDATE SET comparison = $4, computed_at = now()",
        SQL_ARGS(SQL_INT(name->id), base, build, text), error);
}

json_t *gains_running_builds(Db *db, int scope, const char *name, GError **error)
{
    return sql_query_json(db,
        "WITH sampled AS ("
        "  SELECT build_id, sum(cpu_seconds) AS cpu, min(hour) * 3600.0 AS since FROM build_hours"
        "  WHERE hour > floor(" NOW " / 3600)::int - 24 GROUP BY 1),"
        " metered AS ("
        "  SELECT build_id, sum(cpu_seconds) AS cpu, min(since) AS since FROM work_hours"
        "  WHERE hour > floor(" NOW " / 3600)::int - 24 GROUP BY 1),"
        " running AS ("
        "  SELECT build_id, greatest(s.cpu, m.cpu) / greatest(" NOW " - min(least(s.since, m.since)) OVER (), 60) AS cores"
        "  FROM sampled s FULL JOIN metered m USING (build_id))"
        " SELECT " SQL_ROWS(
            "SELECT n.name, u.build_id, b.release, b.revision, b.profile, cores,"
            " date_part('epoch', b.registered_at) AS registered_at,"
            " (SELECT nullif(max(path), '') FROM build_totals WHERE build_id = u.build_id) AS path,"
            " (SELECT max(CASE WHEN id > v.id THEN drift ELSE 0 END) FROM versions WHERE line_id = v.line_id) AS drift,"
            SQL_UNIX("now() - v.created_at") " AS profile_age_seconds,"
            " (SELECT " SQL_UNIX("max(p.created_at)") " FROM lines l JOIN versions p ON p.id = l.latest"
            "  WHERE l.name_id = n.id) AS published_at,"
            " (SELECT comparison - '{benchmarks,production,movers}'::text[] FROM gain_records g"
            "  WHERE g.name_id = n.id AND g.build = u.build_id AND comparison ->> 'low' IS NOT NULL"
            "  AND (comparison ->> 'kind' = 'pgo' OR (comparison -> 'base' -> 'registered_at')::bigint <= " SQL_UNIX("b.registered_at") ")"
            "  ORDER BY comparison ->> 'kind' = 'pgo' DESC, comparison -> 'base' -> 'registered_at' DESC LIMIT 1) AS comparison"
            " FROM running u LEFT JOIN LATERAL (SELECT * FROM builds WHERE build_id = u.build_id ORDER BY id LIMIT 1) b ON true"
            " LEFT JOIN names n ON n.id = b.name_id" VERSION_OF_BUILD
            " WHERE cores > 0 AND $1 IN (n.owner_id, -1) AND ($2::text IS NULL OR n.name = $2)"
            " ORDER BY cores DESC, u.build_id LIMIT 20000"),
        SQL_ARGS(SQL_INT(scope), name), error);
}
