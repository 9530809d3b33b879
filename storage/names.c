#include "storage/names.h"

#include "storage/sql.h"

bool names_find(Db *db, const char *text, int scope, Name *name, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, "SELECT id, owner_id FROM names WHERE name = $1 AND $2 IN (owner_id, -1)",
                                         SQL_ARGS(text, SQL_INT(scope)), error);
    *name = (Name){0};
    if (rows && PQntuples(rows))
        *name = (Name){.id = sql_int(rows, 0, 0), .owner = (int)sql_int(rows, 0, 1)};
    g_strlcpy(name->text, text, sizeof name->text);
    return rows != NULL;
}

bool names_add(Db *db, Name *name, GError **error)
{
    return sql_query_int(db,
                         "WITH added AS (INSERT INTO names (name, owner_id) VALUES ($1, $2) ON CONFLICT DO NOTHING"
                         "  RETURNING id) SELECT max(id) FROM added",
                         SQL_ARGS(name->text, SQL_INT(name->owner)), &name->id, error);
}

bool names_count(Db *db, int owner, int64_t *count, GError **error)
{
    return sql_query_int(db, "SELECT count(*) FROM names WHERE owner_id = $1", SQL_ARGS(SQL_INT(owner)), count, error);
}

bool names_count_builds(Db *db, const Name *name, int64_t *count, GError **error)
{
    return sql_query_int(db, "SELECT count(*) FROM builds WHERE name_id = $1", SQL_ARGS(SQL_INT(name->id)), count,
                         error);
}

char **names_list(Db *db, int scope, GError **error)
{
    return sql_query_strings(db,
                             "SELECT name FROM names WHERE $1 IN (owner_id, -1) AND id IN (SELECT name_id FROM builds)"
                             " ORDER BY name",
                             SQL_ARGS(SQL_INT(scope)), error);
}

bool names_register(Db *db, const Name *name, const Registration *registration, GError **error)
{
    return sql_run(db,
                   "WITH added AS ("
                   "  INSERT INTO builds AS b (name_id, build_id, release, revision, profile, is_public)"
                   "  VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (name_id, build_id) DO UPDATE SET"
                   "  release = coalesce($3, b.release), revision = coalesce($4, b.revision),"
                   "  profile = coalesce($5, b.profile), is_public = b.is_public OR $6)"
                   " SELECT enqueue_job('', 'refresh', $7, now())",
                   SQL_ARGS(SQL_INT(name->id), registration->build_id, registration->release, registration->revision,
                            registration->profile, SQL_BOOL(registration->is_public), name->text),
                   error);
}

/* Ends a statement that has put its rows in "changed": the name ($1) is due for a new version at once. */
#define THEN_CORRECT_LINES                                                                                             \
    ", corrected AS (UPDATE lines SET corrected_at = now() WHERE name_id = $1 AND EXISTS (SELECT FROM changed))"       \
    " SELECT (SELECT result FROM outcome), enqueue_job('', 'refresh', name, now()) FROM names WHERE id = $1"

bool names_unregister(Db *db, const Name *name, const char *build_id, int64_t *removed, GError **error)
{
    return sql_query_int(
        db,
        "WITH changed AS (DELETE FROM builds WHERE name_id = $1 AND (build_id = $2) IS NOT false RETURNING id),"
        " outcome AS (SELECT count(*) AS result FROM changed)" THEN_CORRECT_LINES,
        SQL_ARGS(SQL_INT(name->id), build_id), removed, error);
}

static void build_clear(void *data)
{
    Build *build = data;
    g_free(build->build_id);
    g_free(build->release);
    g_free(build->flavor);
}

GArray *names_builds(Db *db, const Name *name, const char *build_id, const char *release, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(
        db,
        "SELECT w.build_id, w.release, d.flavor, (SELECT sum(samples) FROM build_totals WHERE build_id = w.build_id),"
        " (SELECT max(hour) FROM build_hours WHERE build_id = w.build_id)"
        " FROM (SELECT id, build_id, release FROM builds WHERE name_id = $1 AND ($3::text IS NULL OR build_id = $3)"
        "       UNION ALL SELECT 0, $3, NULL WHERE $3 IS NOT NULL AND ($1 = 0 OR may_use_build($3, $2))"
        "       AND NOT EXISTS (SELECT FROM builds WHERE name_id = $1 AND build_id = $3)) w"
        " LEFT JOIN best_debug_set(w.build_id, $2) d ON true WHERE $4::text IS NULL OR w.release = $4 ORDER BY w.id "
        "DESC",
        SQL_ARGS(SQL_INT(name->id), SQL_INT(name->owner), build_id, release), error);
    if (!rows)
        return NULL;
    GArray *builds = g_array_new(FALSE, FALSE, sizeof(Build));
    g_array_set_clear_func(builds, build_clear);
    for (int row = 0; row < PQntuples(rows); row++) {
        Build build = {g_strdup(sql_text(rows, row, 0)), g_strdup(sql_text(rows, row, 1)),
                       g_strdup(sql_text(rows, row, 2)), sql_int(rows, row, 3), sql_int(rows, row, 4)};
        g_array_append_val(builds, build);
    }
    return builds;
}

bool names_add_exclusion(Db *db, const Name *name, const json_t *exclusion, int64_t *id, GError **error)
{
    g_autofree char *text = json_dumps(exclusion, JSON_COMPACT);
    return sql_query_int(
        db,
        "WITH changed AS (INSERT INTO exclusions (name_id, build_id, host, since, until, note)"
        "  SELECT $1, build_id, host, to_timestamp(since), to_timestamp(until), note"
        "  FROM jsonb_to_record($2) AS x(build_id text, host text, since bigint, until bigint, note text)"
        "  RETURNING id),"
        " outcome AS (SELECT id AS result FROM changed)" THEN_CORRECT_LINES,
        SQL_ARGS(SQL_INT(name->id), text), id, error);
}

bool names_remove_exclusion(Db *db, const Name *name, int64_t id, int64_t *removed, GError **error)
{
    return sql_query_int(db,
                         "WITH changed AS (DELETE FROM exclusions WHERE name_id = $1 AND id = $2 RETURNING id),"
                         " outcome AS (SELECT count(*) AS result FROM changed)" THEN_CORRECT_LINES,
                         SQL_ARGS(SQL_INT(name->id), SQL_INT(id)), removed, error);
}

json_t *names_exclusions(Db *db, const Name *name, GError **error)
{
    return sql_query_json(db,
                          "SELECT json_strip_nulls(coalesce(json_agg(x ORDER BY id), '[]')) FROM ("
                          "  SELECT id, build_id, host, extract(epoch FROM since)::bigint AS since,"
                          "  extract(epoch FROM until)::bigint AS until, note FROM exclusions WHERE name_id = $1) x",
                          SQL_ARGS(SQL_INT(name->id)), error);
}
