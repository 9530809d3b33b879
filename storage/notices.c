#include "storage/notices.h"

#include "storage/sql.h"

#define IS_CURRENT "last_at > now() - interval '1 day'"

/* clang-format off */

bool notices_add(Db *db, const char *host, const json_t *texts, GError **error)
{
    g_autofree char *list = json_dumps(texts, JSON_COMPACT);
    return sql_run(db,
        "INSERT INTO notices SELECT DISTINCT left($1, 100), left(text, 500), now()"
        " FROM jsonb_array_elements_text($2) text ORDER BY 2"
        " ON CONFLICT (host, text) DO UPDATE SET last_at = excluded.last_at",
        SQL_ARGS(host, list), error);
}

json_t *notices_list(Db *db, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT text, count(*) AS hosts, min(host) AS host, " SQL_UNIX("max(last_at)") " AS last_at"
            " FROM notices WHERE " IS_CURRENT " GROUP BY 1 ORDER BY 2 DESC, 4 DESC, 1 LIMIT 50"),
        SQL_NO_ARGS, error);
}

bool notices_expire(Db *db, GError **error)
{
    return sql_run(db, "DELETE FROM notices WHERE NOT " IS_CURRENT, SQL_NO_ARGS, error);
}
