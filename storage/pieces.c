#include "storage/piece_rows.h"

#include <string.h>

static const char *const tier_names[TIERS] = {"batches", "minutes", "hours", "days", "host-hours", "host-days"};

const char *tier_name(Tier tier)
{
    return tier_names[tier];
}

Tier tier_parse(const char *name)
{
    Tier tier = 0;
    while (tier < TIERS - 1 && strcmp(name, tier_names[tier]) != 0)
        tier++;
    return tier;
}

bool horizons_read(Db *db, Horizons *horizons, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, "SELECT tier, kept_since FROM horizons", SQL_NO_ARGS, error);
    *horizons = (Horizons){0};
    for (int row = 0; rows && row < PQntuples(rows); row++)
        horizons->kept_since[tier_parse(sql_text(rows, row, 0))] = sql_int(rows, row, 1);
    return rows != NULL;
}

int64_t horizons_resolution(const Horizons *horizons, bool by_host, int64_t time)
{
    if (time >= horizons->kept_since[TIER_BATCHES])
        return 1;
    if (!by_host && time >= horizons->kept_since[TIER_MINUTES])
        return SECONDS_PER_MINUTE;
    return time >= horizons->kept_since[by_host ? TIER_HOST_HOURS : TIER_HOURS] ? SECONDS_PER_HOUR : SECONDS_PER_DAY;
}

static void piece_clear(void *data)
{
    Piece *piece = data;
    g_free(piece->blob);
    g_free(piece->builds);
    g_free(piece->group);
}

GArray *sql_query_pieces(Db *db, const char *sql, SqlArgs args, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, args, error);
    if (!rows)
        return NULL;
    GArray *pieces = g_array_sized_new(FALSE, FALSE, sizeof(Piece), PQntuples(rows));
    g_array_set_clear_func(pieces, piece_clear);
    for (int row = 0; row < PQntuples(rows); row++) {
        Piece piece = {
            .id = sql_int(rows, row, 0),
            .at = sql_int(rows, row, 1),
            .bytes = sql_int(rows, row, 2),
            .digest = sql_int(rows, row, 3),
            .tier = tier_parse(sql_text(rows, row, 4)),
            .blob = g_strdup(sql_text(rows, row, 5)),
            .is_waiting = sql_bool(rows, row, 6),
            .builds = g_strdup(sql_text(rows, row, 7)),
            .has_part = sql_bool(rows, row, 8),
            .is_subtracted = sql_bool(rows, row, 9),
            .group = g_strdup(sql_text(rows, row, 10)),
        };
        g_array_append_val(pieces, piece);
    }
    return pieces;
}

bool pieces_are_by_host(const PieceQuery *query)
{
    return json_object_get(query->filter, "host") || json_object_get(query->filter, "labels") ||
           json_object_get(query->filter, "job") || (query->group_key && strcmp(query->group_key, "service") != 0);
}

/* clang-format off */

/* $1 build-id, $2 event, $3 since, $4 until, $5 by host, $6 service, $7 host, $8 labels, $9 job, $10 the hosts that are
 * left out, $11 the key to group by. Conditions on a null parameter vanish when the query is planned. */
#define HAS_PART "coalesce(builds ? $1, events ? $2)"
#define IN_ITS_SERVICES \
    "stream = ANY (CASE WHEN $6::text IS NOT NULL THEN ARRAY[stream_of($6)]" \
    "  WHEN $1::text IS NOT NULL THEN ARRAY(SELECT stream FROM service_builds WHERE build_id = $1)" \
    "  ELSE ARRAY(SELECT stream FROM service_events WHERE event = $2) END)"
#define LEFT_OUT "(SELECT jsonb_array_elements($10) ->> 'host')"

static const char find_sql[] =
    "SELECT " PIECE_COLUMNS ", CASE WHEN builds ? $1 THEN jsonb_build_object($1, builds -> $1) END, " HAS_PART ","
    " is_subtracted, CASE $11 WHEN 'service' THEN service WHEN 'host' THEN host ELSE labels ->> $11 END FROM ("
    "  SELECT *, false AS is_subtracted FROM pieces_covering($3, $4, $5, 'days')"
    "  WHERE " IN_ITS_SERVICES " AND ($5 OR " HAS_PART ")"
    "   AND ($7::text IS NULL OR hashtext(host) = hashtext($7) AND host = $7)"
    "   AND ($8::jsonb IS NULL OR labels @> $8) AND ($9::jsonb IS NULL OR jobs <> '[]' AND jobs @> $9)"
    "   AND ($10::jsonb IS NULL OR NOT $5 OR host NOT IN " LEFT_OUT ")"
    "  UNION ALL SELECT *, true FROM pieces_covering($3, $4, true, 'days')"
    "  WHERE $10 IS NOT NULL AND NOT $5 AND " IN_ITS_SERVICES " AND " HAS_PART
    "   AND hashtext(host) = ANY (ARRAY(SELECT hashtext(name) FROM " LEFT_OUT " x(name))) AND host IN " LEFT_OUT
    "  LIMIT $12) found ORDER BY at / 3600, id";

static char *member_text(const json_t *filter, const char *key)
{
    return json_dumps(json_object_get(filter, key), JSON_COMPACT | JSON_ENCODE_ANY);
}

GArray *pieces_find(Db *db, const PieceQuery *query, GError **error)
{
    const json_t *filter = query->filter;
    g_autofree char *since = member_text(filter, "since"), *until = member_text(filter, "until");
    g_autofree char *labels = member_text(filter, "labels"), *job = member_text(filter, "job");
    g_autofree char *left_out = member_text(filter, "except");
    g_autoptr(GArray) pieces = sql_query_pieces(db, find_sql,
        SQL_ARGS(query->build_id, query->event, since, until, SQL_BOOL(pieces_are_by_host(query)),
                 json_text(filter, "service"), json_text(filter, "host"), labels, job, left_out, query->group_key,
                 SQL_INT(PIECES_MAX_FOUND + 1)), error);
    if (pieces && pieces->len > PIECES_MAX_FOUND) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "select whole services, fewer hosts or a shorter period",
                  "the selection is spread over more than %d stored batches and roll-ups", PIECES_MAX_FOUND);
        return NULL;
    }
    return g_steal_pointer(&pieces);
}

bool pieces_is_current(Db *db, const Piece *piece, bool *is_current, GError **error)
{
    int64_t found;
    bool ok = sql_query_int(db, "SELECT count(*) FROM pieces WHERE blob = $1", SQL_ARGS(piece->blob), &found, error);
    *is_current = found > 0;
    return ok;
}

GArray *pieces_children(Db *db, const Piece *piece, GError **error)
{
    return sql_query_pieces(db,
        "WITH above AS (SELECT stream AS its_stream, at AS first, at + tier_seconds(tier) AS beyond"
        "               FROM pieces WHERE id = $1)"
        " SELECT " WHOLE_PIECE_COLUMNS " FROM pieces, above WHERE stream = its_stream"
        " AND tier = ANY (enum_range(NULL::tier)) AND at >= first AND at < beyond AND $1 IN (parent, host_parent)",
        SQL_ARGS(SQL_INT(piece->id)), error);
}

bool pieces_replace_blob(Db *db, const Piece *piece, const char *blob, int64_t bytes, GError **error)
{
    return sql_run(db, "UPDATE pieces SET blob = $2, bytes = $3 WHERE blob = $1",
                   SQL_ARGS(piece->blob, blob, SQL_INT(bytes)), error);
}
