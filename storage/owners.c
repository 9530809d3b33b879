#include "storage/owners.h"

#include "storage/sql.h"

/* clang-format off */

bool owners_find(Db *db, const char *name, int64_t *id, GError **error)
{
    return sql_query_int(db, "SELECT max(id) FROM owners WHERE name = $1", SQL_ARGS(name), id, error);
}

bool owners_ensure(Db *db, const char *name, int64_t *id, GError **error)
{
    return sql_run(db, "INSERT INTO owners (name) VALUES ($1) ON CONFLICT DO NOTHING", SQL_ARGS(name), error) &&
           owners_find(db, name, id, error);
}

bool owners_change(Db *db, int owner, const json_t *changes, GError **error)
{
    g_autofree char *text = json_dumps(changes, JSON_COMPACT);
    return sql_run(db,
        "UPDATE owners SET services = coalesce($2::jsonb -> 'services', services),"
        " is_trusted = coalesce(($2 -> 'trusted')::boolean, is_trusted) WHERE id = $1",
        SQL_ARGS(SQL_INT(owner), text), error);
}

json_t *owners_describe(Db *db, int scope, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT name, services, is_trusted AS trusted, (SELECT count(*) FROM names WHERE owner_id = o.id) AS names,"
            " (SELECT count(*) FROM live_tokens WHERE owner_id = o.id) AS tokens"
            " FROM owners o WHERE id > 0 AND $1 IN (id, -1) ORDER BY name"),
        SQL_ARGS(SQL_INT(scope)), error);
}

bool owners_build_rights(Db *db, int owner, const char *build_id, BuildRights *rights, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
        "SELECT may_use_build($1, $2), EXISTS (SELECT FROM build_holders($1)),"
        " EXISTS (SELECT FROM build_totals WHERE build_id = $1) OR EXISTS (SELECT FROM debug_sets WHERE build_id = $1)",
        SQL_ARGS(build_id, SQL_INT(owner)), error);
    if (rows)
        *rights = (BuildRights){sql_bool(rows, 0, 0), sql_bool(rows, 0, 1), sql_bool(rows, 0, 2)};
    return rows != NULL;
}

static bool ask(Db *db, const char *sql, const char *build_id, int owner, bool *answer, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, SQL_ARGS(build_id, SQL_INT(owner)), error);
    *answer = rows && sql_bool(rows, 0, 0);
    return rows != NULL;
}

bool owners_may_name_stacks(Db *db, int scope, const char *build_id, bool *may, GError **error)
{
    return ask(db, "SELECT $2 = -1 OR may_use_private_files($1, $2) OR is_system_build($1)", build_id, scope, may, error);
}

/* An upload can name any id as its alt file: another owner's build, or the alt file of one. */
bool owners_may_fetch_alt(Db *db, int owner, const char *alt_id, bool *may, GError **error)
{
    return ask(db,
        "SELECT may_use_private_files($1, $2) AND NOT EXISTS"
        " (SELECT FROM debug_sets WHERE alt_id = $1 AND NOT lacks_alt AND NOT may_read_set(build_id, owner_id, $2))",
        alt_id, owner, may, error);
}
