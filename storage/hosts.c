#include "storage/hosts.h"

#include "storage/sql.h"

/* clang-format off */

bool hosts_note_heartbeat(Db *db, const json_t *heartbeat, int64_t silence_s, SamplerBusiness *business, GError **error)
{
    g_autofree char *text = json_dumps(heartbeat, JSON_COMPACT);
    g_autoptr(PGresult) row = sql_query(db, "SELECT has_orders, may_be_asked FROM note_heartbeat($1, $2)",
        SQL_ARGS(text, SQL_INT(silence_s)), error);
    if (row)
        *business = (SamplerBusiness){sql_bool(row, 0, 0), sql_bool(row, 0, 1)};
    return row != NULL;
}

json_t *hosts_list(Db *db, const char *host, GError **error)
{
    return sql_query_json(db,
        "SELECT coalesce(json_agg(heartbeat || jsonb_build_object("
        "  'is_live', silent_at > now(), 'first_at', " SQL_UNIX("first_at") ", 'last_at', " SQL_UNIX("last_at") ","
        "  'jobs', ARRAY(SELECT order_id FROM order_hosts WHERE sampler = s.id AND state IN ('starting', 'running')"
        "                ORDER BY 1),"
        "  'telemetry', coalesce((SELECT readings || jsonb_build_object('at', " SQL_UNIX("taken_at") ")"
        /* With "=", the planner may walk all readings by time, for each host that has none. */
        "                         FROM host_readings WHERE host BETWEEN s.host AND s.host"
        "                         ORDER BY host DESC, taken_at DESC LIMIT 1), '{}'))"
        "  ORDER BY host, first_at), '[]')"
        " FROM samplers s WHERE (host = $1) IS NOT false"
        " AND (silent_at > now() OR NOT EXISTS (SELECT FROM samplers WHERE host = s.host AND last_at > s.last_at))",
        SQL_ARGS(host), error);
}

json_t *hosts_telemetry(Db *db, const char *host, int64_t since, int64_t until, GError **error)
{
    return sql_query_json(db,
        "SELECT coalesce(json_agg(readings || jsonb_build_object('at', " SQL_UNIX("taken_at") ") ORDER BY taken_at),"
        "                '[]')"
        " FROM (SELECT * FROM host_readings WHERE host = $1 AND taken_at >= to_timestamp($2)"
        "       AND taken_at < to_timestamp($3) ORDER BY taken_at DESC LIMIT 10000) newest",
        SQL_ARGS(host, SQL_INT(since), SQL_INT(until)), error);
}

json_t *hosts_registered_builds(Db *db, const json_t *services, GError **error)
{
    g_autofree char *text = json_dumps(services, JSON_COMPACT);
    return sql_query_json(db,
        "SELECT json_object_agg(wanted, " SQL_ROWS(
            "SELECT build_id, recent.*, (SELECT coalesce(sum(traced) / nullif(sum(samples), 0), 0)::float8"
            "                            FROM build_totals WHERE build_id = b.build_id) AS traced_share"
            " FROM (SELECT DISTINCT build_id FROM service_builds JOIN builds USING (build_id)"
            "       WHERE service = left(wanted, 200) AND last_at > now() - interval '1 day' LIMIT 1000) b,"
            " LATERAL (SELECT coalesce(sum(samples) FILTER (WHERE hour >= $2::int - 24), 0)::float8 AS last_day,"
            "                 coalesce(sum(samples), 0)::float8 AS last_week"
            "          FROM build_hours WHERE build_id = b.build_id AND hour >= $2::int - 168) recent") ")"
        " FROM jsonb_array_elements_text($1) wanted",
        SQL_ARGS(text, SQL_INT(time(NULL) / 3600)), error);
}

bool hosts_expire(Db *db, int64_t seconds, GError **error)
{
    return sql_run(db,
        "WITH silent AS (DELETE FROM samplers WHERE last_at < " SQL_AGO("$1") "),"
        " readings AS (DELETE FROM host_readings WHERE taken_at < " SQL_AGO("$1") ")"
        " DELETE FROM orders WHERE created_at < " SQL_AGO("$1"),
        SQL_ARGS(SQL_INT(seconds)), error);
}
