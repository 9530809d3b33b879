#include "storage/retention.h"

#include "storage/piece_rows.h"

#define DELETE_STEP "2000"

/* clang-format off */

bool retention_space_used(Db *db, int64_t *bytes, GError **error)
{
    return sql_query_int(db,
        "SELECT (SELECT coalesce(sum(bytes), 0) FROM space_changes)"
        " + (SELECT coalesce(sum(bytes), 0) FROM dropped_blobs)",
        SQL_NO_ARGS, bytes, error);
}

void inventory_clear(Inventory *inventory)
{
    g_clear_pointer(&inventory->spaces, g_array_unref);
}

bool retention_inventory(Db *db, Inventory *inventory, GError **error)
{
    g_autoptr(PGresult) facts = sql_query(db,
        "WITH changes AS (DELETE FROM space_changes WHERE (tier, hour) IN ("
        "  SELECT tier, hour FROM space_changes GROUP BY 1, 2 HAVING count(*) > 1) RETURNING *),"
        " added_up AS (INSERT INTO space_changes SELECT tier, hour, sum(bytes) FROM changes GROUP BY 1, 2"
        "              HAVING sum(bytes) <> 0)"
        " SELECT unix_now()",
        SQL_NO_ARGS, error);
    g_autoptr(PGresult) rows = !facts ? NULL : sql_query(db,
        "SELECT tier, hour * 3600::bigint, sum(bytes) FROM space_changes GROUP BY 1, 2 ORDER BY 2", SQL_NO_ARGS, error);
    if (!rows)
        return false;
    *inventory = (Inventory){sql_int(facts, 0, 0), 0, g_array_new(FALSE, FALSE, sizeof(Space))};
    for (int row = 0; row < PQntuples(rows); row++) {
        Space space = {tier_parse(sql_text(rows, row, 0)), sql_int(rows, row, 1), sql_int(rows, row, 2)};
        g_array_append_val(inventory->spaces, space);
        inventory->newest = space.at;
    }
    return true;
}

bool retention_advance(Db *db, const Horizons *horizons, GError **error)
{
    const int64_t *since = horizons->kept_since;
    /* Hosts' readings are kept whole for as long as minutes are, and then as the mean of each hour. */
    return sql_run(db,
        "WITH moved AS (UPDATE horizons h SET kept_since = wanted FROM"
        "  unnest(enum_range(NULL::tier), ARRAY[$1, $2, $3, $4, $5, $6]::bigint[]) AS w(tier, wanted)"
        "  WHERE h.tier = w.tier AND wanted > kept_since),"
        " whole AS (DELETE FROM host_readings WHERE taken_at >= to_timestamp(horizon('minutes'))"
        "  AND taken_at < to_timestamp($2) RETURNING *)"
        " INSERT INTO host_readings SELECT host, hour + interval '30 minutes', jsonb_object_agg(key, mean) FROM ("
        "  SELECT host, date_trunc('hour', taken_at) AS hour, key, avg(value::float8) AS mean"
        "  FROM whole, jsonb_each(readings) GROUP BY 1, 2, 3) means GROUP BY 1, 2",
        SQL_ARGS(SQL_INT(since[0]), SQL_INT(since[1]), SQL_INT(since[2]), SQL_INT(since[3]), SQL_INT(since[4]),
                 SQL_INT(since[5])), error);
}

/* Deletes a step's worth of a table's rows, by their place. */
#define DELETE_SOME(table, condition) \
    "DELETE FROM " table " WHERE ctid = ANY (ARRAY(SELECT ctid FROM " table " WHERE " condition \
    " LIMIT " DELETE_STEP " FOR UPDATE SKIP LOCKED))"
#define BEFORE_ALL_DAYS "last_at < to_timestamp($1)"

bool retention_delete(Db *db, bool *more, GError **error)
{
    Horizons horizons;
    if (!horizons_read(db, &horizons, error))
        return false;
    int64_t most;
    if (!sql_query_int(db,
        "WITH ids AS (" DELETE_SOME("batch_ids", "day > 0 AND day < $1::bigint / 86400") " RETURNING 1),"
        " hours AS (" DELETE_SOME("build_hours", "hour < $1 / 3600") " RETURNING 1),"
        " builds AS (" DELETE_SOME("service_builds", BEFORE_ALL_DAYS) "),"
        " events AS (" DELETE_SOME("service_events", BEFORE_ALL_DAYS) "),"
        " gone_series AS (" DELETE_SOME("series", BEFORE_ALL_DAYS) ")"
        " SELECT greatest((SELECT count(*) FROM ids), (SELECT count(*) FROM hours))",
        SQL_ARGS(SQL_INT(horizons.kept_since[TIER_DAYS])), &most, error))
        return false;
    for (Tier tier = 0; tier < TIERS; tier++) {
        int64_t deleted;
        if (!sql_query_int(db,
            "WITH gone AS ("
            DELETE_SOME("pieces", "tier = $1 AND at < $2 AND parent IS NOT NULL AND host_parent IS NOT NULL")
            " RETURNING 1) SELECT count(*) FROM gone",
            SQL_ARGS(tier_name(tier), SQL_INT(horizons.kept_since[tier])), &deleted, error))
            return false;
        most = MAX(most, deleted);
    }
    *more = most == g_ascii_strtoll(DELETE_STEP, NULL, 10);
    return true;
}

char **retention_dropped_blobs(Db *db, GError **error)
{
    return sql_query_strings(db, "SELECT blob FROM dropped_blobs WHERE remove_at <= now() LIMIT " DELETE_STEP,
                             SQL_NO_ARGS, error);
}

bool retention_forget_blobs(Db *db, char **blobs, GError **error)
{
    g_autofree char *text = g_strjoinv(" ", blobs);
    return sql_run(db, "DELETE FROM dropped_blobs WHERE blob = ANY (string_to_array($1, ' '))", SQL_ARGS(text), error);
}
