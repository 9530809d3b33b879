#include "storage/orders.h"

#include "storage/sql.h"

#define IS_OPEN "state IN ('waiting', 'starting', 'running')"

/* clang-format off */

bool orders_add(Db *db, int owner, const json_t *request, int64_t *id, GError **error)
{
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    return sql_query_int(db,
        "WITH live AS (SELECT * FROM samplers WHERE silent_at > now()),"
        /* Labels that no host has are those of processes, and only samplers can match them. */
        " host_labels AS (SELECT coalesce(jsonb_object_agg(key, value), '{}') AS wanted"
        "   FROM jsonb_each($2::jsonb -> 'labels') WHERE EXISTS (SELECT FROM live WHERE heartbeat -> 'labels' ? key)),"
        " candidates AS ("
        "   SELECT *, services ?| ARRAY(SELECT jsonb_array_elements_text($2 -> 'services')) AS runs_service"
        "   FROM live, host_labels WHERE heartbeat -> 'labels' @> wanted"
        "   AND ($2 -> 'hosts' = '[]' OR $2 -> 'hosts' ? host)),"
        /* A host is spared only if the service is known to run elsewhere. */
        " chosen AS (SELECT * FROM candidates WHERE runs_service OR heartbeat ->> 'mode' = 'dormant'"
        "   OR $2 -> 'hosts' <> '[]' OR NOT EXISTS (SELECT FROM candidates WHERE runs_service)),"
        " added AS (INSERT INTO orders (owner_id, request) SELECT $1, $2 WHERE EXISTS (SELECT FROM chosen) RETURNING id),"
        " given AS (INSERT INTO order_hosts"
        "   SELECT added.id, chosen.id, host, 'waiting', now() + (silent_at - last_at) FROM added, chosen)"
        " SELECT max(id) FROM added",
        SQL_ARGS(SQL_INT(owner), text), id, error);
}

bool orders_count_open(Db *db, int owner, int64_t *count, GError **error)
{
    return sql_query_int(db,
        "SELECT count(DISTINCT id) FROM orders JOIN order_progress ON order_id = id WHERE owner_id = $1 AND " IS_OPEN,
        SQL_ARGS(SQL_INT(owner)), count, error);
}

char **orders_absent_hosts(Db *db, const json_t *hosts, GError **error)
{
    g_autofree char *text = json_dumps(hosts, JSON_COMPACT);
    return sql_query_strings(db,
        "SELECT name FROM jsonb_array_elements_text($1) name"
        " WHERE NOT EXISTS (SELECT FROM samplers WHERE host = name AND silent_at > now())",
        SQL_ARGS(text), error);
}

json_t *orders_describe(Db *db, int scope, int64_t id, GError **error)
{
    return sql_query_json(db,
        "SELECT coalesce(json_agg(jsonb_strip_nulls(request || jsonb_build_object("
        "  'id', id, 'created_at', " SQL_UNIX("created_at") ", 'host_count', host_count, 'samples', samples,"
        "  'state', CASE WHEN is_open THEN CASE WHEN cancelled_at IS NULL THEN 'running' ELSE 'cancelling' END"
        "           WHEN cancelled_at IS NOT NULL THEN 'cancelled' WHEN is_done THEN 'done' ELSE 'failed' END,"
        "  'progress', (SELECT jsonb_agg(report || jsonb_build_object('host', host, 'state', state)"
        "                                ORDER BY host, sampler) FROM order_progress WHERE order_id = $1)))"
        "  ORDER BY id DESC), '[]')"
        " FROM (SELECT * FROM orders WHERE $1::bigint IN (id, 0) AND $2 IN (owner_id, -1) ORDER BY id DESC LIMIT 100) o,"
        " LATERAL (SELECT count(*) AS host_count, coalesce(sum((report -> 'samples')::bigint), 0) AS samples,"
        "          bool_or(" IS_OPEN ") AS is_open, bool_or(state = 'done') AS is_done"
        "          FROM order_progress WHERE order_id = o.id) hosts",
        SQL_ARGS(SQL_INT(id), SQL_INT(scope)), error);
}

bool orders_cancel(Db *db, int64_t id, int scope, bool *is_allowed, GError **error)
{
    int64_t found;
    bool ok = sql_query_int(db,
        "WITH own AS (SELECT id FROM orders WHERE id = $1 AND $2 IN (owner_id, -1)),"
        " unsent AS (UPDATE order_hosts SET state = 'cancelled' WHERE order_id IN (TABLE own) AND state = 'waiting'),"
        " marked AS (UPDATE orders SET cancelled_at = now() WHERE id IN (TABLE own) AND cancelled_at IS NULL"
        "   AND EXISTS (SELECT FROM order_hosts WHERE order_id = $1 AND " IS_OPEN "))"
        " SELECT count(*) FROM own",
        SQL_ARGS(SQL_INT(id), SQL_INT(scope)), &found, error);
    *is_allowed = found > 0;
    return ok;
}

json_t *orders_exchange(Db *db, const char *sampler, const json_t *reports, GError **error)
{
    g_autofree char *text = json_dumps(reports, JSON_COMPACT);
    return sql_query_json(db,
        "WITH news AS ("
        "  SELECT id, request, cancelled_at, start_by < now() AS is_late, (SELECT said FROM jsonb_array_elements($2) said"
        "                                                                  WHERE said -> 'id' = to_jsonb(id) LIMIT 1)"
        "  FROM order_hosts JOIN orders ON id = order_id WHERE sampler = $1 AND " IS_OPEN "),"
        " moved AS ("
        "  UPDATE order_hosts SET state = CASE WHEN said IS NOT NULL THEN said ->> 'state'"
        "      WHEN cancelled_at IS NOT NULL THEN 'cancelled' WHEN is_late THEN 'failed' ELSE 'starting' END,"
        "    report = CASE WHEN said IS NOT NULL THEN said - 'id' - 'state' WHEN is_late AND cancelled_at IS NULL"
        "      THEN report || '{\"problems\": [\"the host did not take up the job in time\"]}' ELSE report END"
        "  FROM news WHERE order_id = id AND sampler = $1 AND " IS_OPEN " RETURNING news.*, state)"
        " SELECT coalesce(json_agg(request - 'hosts' || jsonb_build_object('id', id) ORDER BY id), '[]')"
        " FROM moved WHERE " IS_OPEN " AND cancelled_at IS NULL",
        SQL_ARGS(sampler, text), error);
}
