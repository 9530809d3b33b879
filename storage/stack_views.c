#include "storage/stack_views.h"

#include "storage/sql.h"

/* clang-format off */

#define IS_RECENT "last_at >= to_timestamp($1)"
#define IS_CHOSEN IS_RECENT " AND ($2::jsonb IS NULL OR service IN (SELECT jsonb_array_elements_text($2)))"

json_t *stack_views_services(Db *db, int64_t since, GError **error)
{
    return sql_query_json(db,
        "SELECT to_json(ARRAY(SELECT DISTINCT service FROM service_events WHERE " IS_RECENT " ORDER BY 1 LIMIT 10000))",
        SQL_ARGS(SQL_INT(since)), error);
}

json_t *stack_views_choices(Db *db, const json_t *services, int64_t since, int scope, GError **error)
{
    g_autofree char *text = json_dumps(services, JSON_COMPACT);
    return sql_query_json(db,
        "WITH seen AS (SELECT host, labels FROM series WHERE " IS_CHOSEN ")"
        " SELECT json_build_object("
        "  'events', ARRAY(SELECT DISTINCT event FROM service_events WHERE " IS_CHOSEN " ORDER BY 1 LIMIT 100),"
        "  'hosts', ARRAY(SELECT DISTINCT host FROM seen ORDER BY 1 LIMIT 10000),"
        /* A key with countless values, such as a container's id, must not crowd out the others. */
        "  'labels', " SQL_ROWS(
            "SELECT key, value FROM (SELECT *, row_number() OVER (PARTITION BY key ORDER BY value) AS rank FROM"
            " (SELECT DISTINCT key, value FROM (SELECT DISTINCT labels FROM seen) sets, jsonb_each_text(labels)) pairs)"
            " ranked WHERE rank <= 500 ORDER BY 1, 2 LIMIT 10000") ","
        "  'builds', " SQL_ROWS(
            "SELECT s.build_id, n.name, b.release, (SELECT max(path) FROM build_totals WHERE build_id = s.build_id) AS path"
            " FROM (SELECT build_id, max(last_at) AS last_at FROM service_builds WHERE " IS_CHOSEN " GROUP BY 1) s"
            " LEFT JOIN (builds b JOIN names n ON n.id = b.name_id AND $3 IN (n.owner_id, -1)) USING (build_id)"
            " ORDER BY n.name, b.id DESC, s.last_at DESC LIMIT 1000") ")",
        SQL_ARGS(SQL_INT(since), text, SQL_INT(scope)), error);
}

json_t *stack_views_alternatives(Db *db, const char *event, const char *service, GError **error)
{
    return sql_query_json(db,
        "SELECT json_build_object('events', ARRAY(SELECT DISTINCT event FROM service_events ORDER BY 1 LIMIT 50),"
        " 'services', ARRAY(SELECT service FROM service_events WHERE event = $1 LIMIT 10000),"
        " 'last_hour', (SELECT floor(date_part('epoch', max(last_at)) / 3600) FROM service_events"
        "               WHERE event = $1 AND (stream = stream_of($2)) IS NOT false))",
        SQL_ARGS(event, service), error);
}

json_t *stack_views_weights(Db *db, const char *event, const json_t *selection, bool by_host, Steps steps, GError **error)
{
    g_autofree char *labels = json_dumps(json_object_get(selection, "labels"), JSON_COMPACT);
    g_autofree char *job = json_dumps(json_object_get(selection, "job"), JSON_ENCODE_ANY);
    return sql_query_json(db,
        "SELECT coalesce(json_agg(coalesce(weight, 0) ORDER BY start), '[]')"
        " FROM generate_series($2::bigint, $3::bigint - 1, $4::bigint) start LEFT JOIN ("
        "  SELECT at / $4 * $4 AS start, least(sum((events ->> $1)::numeric), 9e18)::bigint AS weight"
        "  FROM pieces_covering($2, $3, $5, CASE WHEN $4 >= 86400 THEN 'days' WHEN $4 >= 3600 THEN 'hours'"
        "                                        ELSE 'minutes'::tier END)"
        "  WHERE events ? $1 AND ($6::text IS NULL OR stream = stream_of($6))"
        "   AND ($7::text IS NULL OR hashtext(host) = hashtext($7) AND host = $7)"
        "   AND ($8::jsonb IS NULL OR labels @> $8) AND ($9::jsonb IS NULL OR jobs <> '[]' AND jobs @> $9)"
        "  GROUP BY 1) sums USING (start)",
        SQL_ARGS(event, SQL_INT(steps.since), SQL_INT(steps.until), SQL_INT(steps.step_s), SQL_BOOL(by_host),
                 json_text(selection, "service"), json_text(selection, "host"), labels, job), error);
}
