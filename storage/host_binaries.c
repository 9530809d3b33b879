#include "storage/host_binaries.h"

#include "storage/sql.h"

G_STATIC_ASSERT(OWNER_HOSTS == -2);

/* clang-format off */

char **host_binaries_note(Db *db, const json_t *offered, GError **error)
{
    g_autofree char *text = json_dumps(offered, JSON_COMPACT);
    return sql_query_strings(db,
        "INSERT INTO host_binaries (build_id) SELECT build_id FROM jsonb_array_elements_text($1) AS h(build_id)"
        " WHERE NOT EXISTS (SELECT FROM debug_sets WHERE build_id = h.build_id)"
        " ORDER BY 1 ON CONFLICT DO NOTHING RETURNING build_id",
        SQL_ARGS(text), error);
}

json_t *host_binaries_ask(Db *db, const json_t *offered, const char *sampler, int64_t budget_bytes,
                          GError **error)
{
    g_autofree char *text = json_dumps(offered, JSON_COMPACT);
    /* debuginfod goes first. A binary that never arrives, or is refused, is asked for ever more rarely. */
    return sql_query_json(db,
        "WITH asked AS ("
        "  UPDATE host_binaries SET sampler = $2, asks = asks + 1, seen_at = now(),"
        "    ask_at = now() + interval '10 minutes' * 2 ^ least(asks, 10)"
        "  WHERE build_id IN (SELECT build_id FROM host_binaries h"
        "    WHERE build_id IN (SELECT jsonb_array_elements_text($1)) AND ask_at <= now()"
        "    AND NOT EXISTS (SELECT FROM debug_sets WHERE build_id = h.build_id)"
        "    AND NOT EXISTS (SELECT FROM jobs WHERE kind = 'fetch' AND subject = h.build_id AND failures = 0"
        "                    AND (lease IS NOT NULL OR run_at <= now()))"
        "    AND (SELECT coalesce(sum(bytes), 0) FROM debug_sets WHERE owner_id = -2) < $3::bigint"
        "    LIMIT 16 FOR UPDATE SKIP LOCKED) RETURNING build_id)"
        " SELECT coalesce(json_agg(build_id), '[]') FROM asked",
        SQL_ARGS(text, sampler, SQL_INT(budget_bytes)), error);
}

bool host_binaries_was_asked(Db *db, const char *build_id, bool *was_asked, GError **error)
{
    int64_t found;
    bool ok = sql_query_int(db,
        "SELECT count(*) FROM host_binaries WHERE build_id = $1 AND asks > 0",
        SQL_ARGS(build_id), &found, error);
    *was_asked = found > 0;
    return ok;
}

char **host_binaries_expire(Db *db, int64_t seconds, GError **error)
{
    return sql_query_strings(db,
        "WITH gone AS (DELETE FROM host_binaries h WHERE seen_at < " SQL_AGO("$1") " AND NOT EXISTS"
        "  (SELECT FROM build_totals WHERE build_id = h.build_id AND last_at >= " SQL_AGO("$1") ") RETURNING build_id)"
        " DELETE FROM debug_sets WHERE owner_id = -2 AND build_id IN (TABLE gone) RETURNING folder",
        SQL_ARGS(SQL_INT(seconds)), error);
}
