#include "storage/debug_sets.h"

#include "storage/jobs.h"
#include "storage/sql.h"

#define COLUMNS "build_id, owner_id, folder, files, bytes, richness, flavor, alt_id, lacks_alt"

void debug_set_free(DebugSet *set)
{
    if (!set)
        return;
    g_free(set->build_id);
    g_free(set->folder);
    json_decref(set->files);
    g_free(set->flavor);
    g_free(set->alt_id);
    g_free(set);
}

char *debug_set_file_key(const DebugSet *set, size_t position)
{
    return g_strdup_printf("%s/%zu", set->folder, position);
}

static DebugSet *read_set(const PGresult *rows, int row)
{
    DebugSet *set = g_new(DebugSet, 1);
    *set = (DebugSet){
        .build_id = g_strdup(sql_text(rows, row, 0)),
        .owner = (int)sql_int(rows, row, 1),
        .folder = g_strdup(sql_text(rows, row, 2)),
        .files = json_loads(sql_text(rows, row, 3), 0, NULL),
        .bytes = sql_int(rows, row, 4),
        .richness = sql_int(rows, row, 5),
        .flavor = g_strdup(sql_text(rows, row, 6)),
        .alt_id = g_strdup(sql_text(rows, row, 7)),
        .lacks_alt = sql_bool(rows, row, 8),
    };
    return set;
}

static bool find_one(Db *db, const char *sql, const char *id, int scope, DebugSet **set, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, SQL_ARGS(id, scope == OWNER_ANY ? NULL : SQL_INT(scope)), error);
    *set = rows && PQntuples(rows) ? read_set(rows, 0) : NULL;
    return rows != NULL;
}

bool debug_sets_best(Db *db, const char *build_id, int scope, DebugSet **set, GError **error)
{
    return find_one(db,
                    "WITH used AS (UPDATE debug_sets SET used_at = now()"
                    "  WHERE build_id = $1 AND owner_id IN (0, -3) AND used_at < now() - interval '1 minute')"
                    " SELECT " COLUMNS " FROM best_debug_set($1, $2)",
                    build_id, scope, set, error);
}

bool debug_sets_holding_alt(Db *db, const char *alt_id, int scope, DebugSet **set, GError **error)
{
    return find_one(db,
                    "SELECT " COLUMNS " FROM debug_sets"
                    " WHERE alt_id = $1 AND NOT lacks_alt AND may_read_set(build_id, owner_id, $2) LIMIT 1",
                    alt_id, scope, set, error);
}

GPtrArray *debug_sets_of_build(Db *db, const char *build_id, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db, "SELECT " COLUMNS " FROM debug_sets WHERE build_id = $1 AND owner_id <> -2", SQL_ARGS(build_id), error);
    if (!rows)
        return NULL;
    GPtrArray *sets = g_ptr_array_new_with_free_func((GDestroyNotify)debug_set_free);
    for (int row = 0; row < PQntuples(rows); row++)
        g_ptr_array_add(sets, read_set(rows, row));
    return sets;
}

static bool replace(Db *transaction, const DebugSet *set, GError **error)
{
    g_autofree char *files = json_dumps(set->files, JSON_COMPACT);
    return sql_run(transaction,
                   /* Profiles that drew on the poorer files need not wait for their interval. */
                   "WITH old AS (DELETE FROM debug_sets WHERE build_id = $1 AND owner_id = $2 RETURNING flavor)"
                   " UPDATE lines SET corrected_at = now() WHERE flavor IN (SELECT flavor FROM old)"
                   " AND (build_id = $1 OR name_id IN (SELECT name_id FROM builds WHERE build_id = $1))",
                   SQL_ARGS(set->build_id, SQL_INT(set->owner)), error) &&
           sql_run(transaction,
                   "WITH added AS (INSERT INTO debug_sets (" COLUMNS ") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9))"
                   " SELECT enqueue_refreshes(ARRAY[$1::text], now())",
                   SQL_ARGS(set->build_id, SQL_INT(set->owner), set->folder, files, SQL_INT(set->bytes),
                            SQL_INT(set->richness), set->flavor, set->alt_id, SQL_BOOL(set->lacks_alt)),
                   error);
}

bool debug_sets_offer(Db *db, const DebugSet *set, char **unused, GError **error)
{
    g_autoptr(Db) transaction = db_begin(db, error);
    g_autoptr(DebugSet) old = NULL;
    if (!transaction ||
        !sql_run(transaction, "SELECT pg_advisory_xact_lock(" SQL_LOCK_DEBUG_SETS ", hashtext($1))",
                 SQL_ARGS(set->build_id), error) ||
        !find_one(transaction, "SELECT " COLUMNS " FROM debug_sets WHERE build_id = $1 AND owner_id = $2",
                  set->build_id, set->owner, &old, error))
        return false;
    bool wins =
        !old || set->richness > old->richness || (set->richness == old->richness && old->lacks_alt && !set->lacks_alt);
    if (wins && (!replace(transaction, set, error) || !db_commit(transaction, error)))
        return false;
    *unused = g_strdup(!wins ? set->folder : old ? old->folder : NULL);
    return true;
}

bool debug_sets_give_up(Db *db, const DebugSet *set, GError **error)
{
    if (set->owner > 0)
        return sql_run(db, "UPDATE debug_sets SET richness = -1 WHERE build_id = $1 AND folder = $2",
                       SQL_ARGS(set->build_id, set->folder), error);
    return sql_run(db, "DELETE FROM debug_sets WHERE build_id = $1 AND folder = $2",
                   SQL_ARGS(set->build_id, set->folder), error) &&
           jobs_enqueue(db, JOBS_CHORES_QUEUE, JOB_SWEEP, "", 0, error);
}

char **debug_sets_evict(Db *db, int64_t budget_bytes, GError **error)
{
    return sql_query_strings(
        db,
        "WITH fetched AS (SELECT folder, bytes, used_at, build_id IN (SELECT build_id FROM live_builds) AS is_live"
        "                 FROM debug_sets WHERE owner_id IN (0, -3)),"
        " room AS (SELECT greatest($1::bigint - coalesce(sum(bytes), 0), $1 / 2) AS room FROM fetched WHERE is_live),"
        " cached AS (SELECT folder, bytes, sum(bytes) OVER (ORDER BY used_at DESC, folder) AS running FROM fetched"
        "            WHERE NOT is_live)"
        " DELETE FROM debug_sets WHERE owner_id IN (0, -3)"
        " AND folder IN (SELECT folder FROM cached, room WHERE running > room AND running > bytes) RETURNING folder",
        SQL_ARGS(SQL_INT(budget_bytes)), error);
}
