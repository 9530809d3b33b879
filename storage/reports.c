#include "storage/reports.h"

#include "storage/sql.h"

/* clang-format off */

json_t *reports_overview(Db *db, int scope, GError **error)
{
    return sql_query_json(db,
        "SELECT json_build_object("
        " 'taken', (SELECT coalesce(sum(samples), 0) FROM source_totals),"
        " 'in_registered_builds',"
        "   (SELECT coalesce(sum(samples), 0) FROM build_totals WHERE build_id IN (SELECT build_id FROM builds)),"
        " 'in_other_builds',"
        "   (SELECT coalesce(sum(samples), 0) FROM build_totals WHERE build_id NOT IN (SELECT build_id FROM builds)),"
        " 'dropped', " SQL_ROWS("SELECT reason, count FROM drop_totals ORDER BY count DESC, reason") ","
        " 'sources', " SQL_ROWS("SELECT source, batches, samples, " SQL_UNIX("last_at") " AS last_at"
                            " FROM source_totals ORDER BY samples DESC") ","
        " 'stacks', " SQL_ROWS("SELECT event, samples, " SQL_UNIX("last_at") " AS last_at"
                           " FROM event_totals WHERE samples > 0 ORDER BY samples DESC") ","
        " 'names', " SQL_ROWS(
            "SELECT n.name, count(DISTINCT b.id) AS builds, coalesce(sum(t.samples), 0) AS samples,"
            " (SELECT " SQL_UNIX("max(v.created_at)") " FROM lines l JOIN versions v ON v.id = l.latest"
            "  WHERE l.name_id = n.id) AS published_at"
            " FROM names n JOIN builds b ON b.name_id = n.id LEFT JOIN build_totals t USING (build_id)"
            " WHERE $1 IN (n.owner_id, -1) GROUP BY n.id ORDER BY n.name") ","
        " 'unregistered', " SQL_ROWS(
            "SELECT build_id, max(path) AS path, sum(samples) AS samples FROM build_totals"
            " WHERE $1 = -1 AND build_id NOT IN (SELECT build_id FROM builds)"
            " GROUP BY 1 HAVING sum(samples) > 0 ORDER BY 3 DESC, 1 LIMIT 10") ","
        " 'failing_jobs', " SQL_ROWS(
            "SELECT kind, subject, failures, last_error AS error FROM jobs WHERE $1 = -1 AND failures > 0"
            " ORDER BY failures DESC LIMIT 10") ")",
        SQL_ARGS(SQL_INT(scope)), error);
}

json_t *reports_name(Db *db, const Name *name, GError **error)
{
    return sql_query_json(db,
        "SELECT json_build_object("
        " 'builds', " SQL_ROWS(
            "SELECT b.build_id, release, revision, profile, " SQL_UNIX("registered_at") " AS registered_at, d.flavor,"
            " CASE WHEN d.owner_id <= 0 THEN 'debuginfod' WHEN d.owner_id > 0 THEN 'uploaded' END AS debug_info, t.*"
            " FROM builds b LEFT JOIN best_debug_set(b.build_id, $2) d ON true,"
            " LATERAL (SELECT coalesce(sum(samples), 0) AS samples, coalesce(sum(cpu_seconds), 0) AS cpu_seconds,"
            "          " SQL_UNIX("max(last_at)") " AS last_at FROM build_totals WHERE build_id = b.build_id) t"
            " WHERE name_id = $1 ORDER BY b.id DESC") ","
        " 'sources', " SQL_ROWS(
            "SELECT source, sum(samples) AS samples, sum(traced) AS traced, " SQL_UNIX("max(last_at)") " AS last_at"
            " FROM build_totals JOIN builds USING (build_id) WHERE name_id = $1 GROUP BY 1 ORDER BY 2 DESC") ","
        " 'trace_ends', " SQL_ROWS(
            "SELECT reason, sum(count) AS count FROM trace_end_totals JOIN builds USING (build_id)"
            " WHERE name_id = $1 GROUP BY 1 ORDER BY 2 DESC, 1") ")",
        SQL_ARGS(SQL_INT(name->id), SQL_INT(name->owner)), error);
}

json_t *reports_versions(Db *db, const Name *name, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT flavor, selector::json, " SQL_ROWS(
                "SELECT v.digest, p.digest AS parent, " SQL_UNIX("v.created_at") " AS created_at, v.reason, v.drift,"
                " v.samples, v.traced, v.builds, v.id = l.latest AS is_latest,"
                " v.id IS NOT DISTINCT FROM l.pinned AS is_pinned, v.was_pinned,"
                " (SELECT json_object_agg(format, digest) FROM version_files WHERE version_id = v.id) AS files,"
                " ARRAY(SELECT coalesce(b.release, b.build_id) FROM builds b WHERE b.name_id = $1"
                "       AND b.profile IN (SELECT digest FROM version_files WHERE version_id = v.id)"
                "       ORDER BY b.id) AS built_into"
                " FROM versions v LEFT JOIN versions p ON p.id = v.parent WHERE v.line_id = l.id ORDER BY v.id DESC")
            " AS versions FROM lines l WHERE name_id = $1 AND latest IS NOT NULL ORDER BY selector <> '{}', id"),
        SQL_ARGS(SQL_INT(name->id)), error);
}
