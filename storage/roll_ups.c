#include "storage/roll_ups.h"

#include "storage/jobs.h"
#include "storage/piece_rows.h"

/* These bound a step's time and memory. A period whose roll-up has outgrown its limit gets another. */
#define MAX_SOURCES "1000"
#define MAX_SOURCE_BYTES "100000000"
#define MAX_GROWING_BYTES "8000000"

static const Tier sources_of[TIERS] = {
    [TIER_MINUTES] = TIER_BATCHES,    [TIER_HOURS] = TIER_MINUTES,        [TIER_DAYS] = TIER_HOURS,
    [TIER_HOST_HOURS] = TIER_BATCHES, [TIER_HOST_DAYS] = TIER_HOST_HOURS,
};

static bool is_by_host(Tier tier)
{
    return tier == TIER_HOST_HOURS || tier == TIER_HOST_DAYS;
}

void roll_up_clear(RollUp *step)
{
    g_clear_pointer(&step->pieces, g_array_unref);
}

bool roll_ups_newest_piece(Db *db, int64_t *id, GError **error)
{
    return sql_query_int(db, "SELECT max(id) FROM pieces", SQL_NO_ARGS, id, error);
}

/* clang-format off */

/* $1 subject, $2 the sources' tier, $3 the roll-up's, $4 the last id. The oldest piece that is due chooses the period,
 * and the pieces that are alike to it join in. */
#define NEXT_SQL(due, alike, waiting, link) \
    "WITH oldest AS MATERIALIZED (" \
    "  SELECT stream AS its_stream, series AS its_series, host AS its_host," \
    "    at / tier_seconds($3) * tier_seconds($3) AS first" \
    "  FROM pieces WHERE tier = $2 AND " waiting " AND " due " AND id + 0 <= $4 ORDER BY at LIMIT 1)," \
    " sources AS (SELECT *, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before FROM (" \
    "  SELECT pieces.* FROM oldest, pieces WHERE " alike " AND tier = $2 AND " waiting \
    "  AND at >= first AND at < first + tier_seconds($3) LIMIT " MAX_SOURCES ") some_sources)" \
    " SELECT " WHOLE_PIECE_COLUMNS " FROM sources WHERE bytes_before < " MAX_SOURCE_BYTES \
    " UNION ALL (SELECT " WHOLE_PIECE_COLUMNS " FROM oldest, pieces WHERE " alike " AND tier = $3 AND at = first" \
    "  AND coalesce(" link ", 0) = 0 AND bytes < " MAX_GROWING_BYTES " LIMIT 1)"

/* A batch joins its host's chain only after its service's, so that a host can always be subtracted from its service. */
#define WAITS_BY_HOST "host_parent IS NULL AND parent IS NOT NULL"

static const char next_of_service_sql[] = NEXT_SQL(
    "stream = $1 AND at < service_roll_up_due($2)", "stream = $1", "parent IS NULL", "parent");
static const char next_of_host_sql[] = NEXT_SQL(
    "hashtext(host) & 63 = $1 AND at < (SELECT host_roll_up_due($2, $1))",
    "hashtext(host) = hashtext(its_host) AND host IS NOT NULL AND series = its_series", WAITS_BY_HOST, "host_parent");

bool roll_ups_next(Db *db, const char *subject, Tier tier, int64_t last_id, RollUp *step, GError **error)
{
    step->tier = tier;
    step->pieces = sql_query_pieces(db, is_by_host(tier) ? next_of_host_sql : next_of_service_sql,
                                    SQL_ARGS(subject, tier_name(sources_of[tier]), tier_name(tier), SQL_INT(last_id)),
                                    error);
    return step->pieces != NULL;
}

#define SUM_OF_MEMBERS(column) \
    "(SELECT coalesce(jsonb_object_agg(key, total), '{}') FROM (" \
    "  SELECT key, sum(value::numeric) AS total FROM unchanged, jsonb_each(" column ") GROUP BY 1) totals)"

/* $1 the pieces' blobs, $2 the roll-up's tier, $3 by host, $4 its blob, $5 its bytes, $6 the delay of refreshes.
 * A blob is never reused, so a piece that still has its blob has the content that was summed. */
static const char enter_sql[] =
    "WITH unchanged AS MATERIALIZED ("
    "  SELECT * FROM pieces WHERE blob = ANY (string_to_array($1, ' '))"
    "  AND coalesce(CASE WHEN $3 THEN host_parent ELSE parent END, 0) = 0 ORDER BY id FOR NO KEY UPDATE),"
    " total AS ("
    "  SELECT coalesce(max(id) FILTER (WHERE tier = $2), nextval('pieces_id_seq')) AS id,"
    "    sum(batches) AS batches, bit_xor(digest) AS digest,"
    "    " SUM_OF_MEMBERS("builds") " AS builds, " SUM_OF_MEMBERS("events") " AS events"
    "  FROM unchanged HAVING count(*) = cardinality(string_to_array($1, ' '))),"
    " entered AS ("
    "  INSERT INTO pieces (id, tier, at, stream, service, series, host, labels, jobs, blob, bytes, batches, digest,"
    "                      builds, events, parent, host_parent) OVERRIDING SYSTEM VALUE"
    "  SELECT t.id, $2, p.at / tier_seconds($2) * tier_seconds($2), p.stream, p.service, h.*, $4, $5,"
    "    t.batches, t.digest, t.builds, t.events,"
    "    CASE WHEN $2 NOT IN ('minutes', 'hours') THEN 0 END, CASE WHEN $2 <> 'host-hours' THEN 0 END"
    "  FROM total t, (TABLE unchanged LIMIT 1) p"
    "  LEFT JOIN LATERAL (SELECT p.series, p.host, p.labels, p.jobs WHERE $3) h ON true"
    "  ON CONFLICT (id) DO UPDATE SET blob = $4, bytes = $5, batches = excluded.batches, digest = excluded.digest,"
    "    builds = excluded.builds, events = excluded.events),"
    " claimed AS ("
    "  UPDATE pieces p SET parent = CASE WHEN $3 THEN parent ELSE total.id END,"
    "    host_parent = CASE WHEN $3 THEN total.id ELSE host_parent END"
    "  FROM total WHERE p.id = ANY (ARRAY(SELECT id FROM unchanged WHERE tier <> $2)))"
    " SELECT CASE WHEN $2 = 'minutes'"
    "   THEN enqueue_refreshes(ARRAY(SELECT jsonb_object_keys(builds)), now() + $6 * interval '1 s') END FROM total";

bool roll_ups_enter(Db *db, const RollUp *step, const char *blob, int64_t bytes, unsigned refresh_delay_s,
                    bool *is_entered, GError **error)
{
    g_autoptr(GString) blobs = g_string_new(NULL);
    for (guint i = 0; i < step->pieces->len; i++)
        g_string_append_printf(blobs, "%s%s", i ? " " : "", g_array_index(step->pieces, Piece, i).blob);
    g_autoptr(PGresult) rows = sql_query(db, enter_sql,
        SQL_ARGS(blobs->str, tier_name(step->tier), SQL_BOOL(is_by_host(step->tier)), blob, SQL_INT(bytes),
                 SQL_INT(refresh_delay_s)), error);
    *is_entered = rows && PQntuples(rows);
    return rows != NULL;
}

bool roll_ups_enqueue_due(Db *db, GError **error)
{
    return sql_run(db,
        "SELECT enqueue_job('', '" JOB_ROLL_UP_SERVICE "', stream::text, now()) FROM ("
        "  SELECT DISTINCT stream FROM pieces WHERE tier IN ('minutes', 'hours') AND parent IS NULL"
        "  AND at < service_roll_up_due(tier) ORDER BY 1) due",
        SQL_NO_ARGS, error) &&
           sql_run(db,
        "SELECT enqueue_job('" JOBS_HOSTS_QUEUE "', '" JOB_ROLL_UP_HOSTS "', shard::text, now()) FROM ("
        "  SELECT DISTINCT shard FROM generate_series(0, 63) shard, unnest('{batches,host-hours}'::tier[]) source,"
        "  LATERAL (SELECT FROM pieces WHERE tier = source AND " WAITS_BY_HOST " AND hashtext(host) & 63 = shard"
        "           AND at < (SELECT host_roll_up_due(source, shard)) ORDER BY at LIMIT 1) oldest ORDER BY 1) due",
        SQL_NO_ARGS, error);
}
