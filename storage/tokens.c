#include "storage/tokens.h"

#include "base/spelling.h"
#include "storage/sql.h"

static const char *const role_names[] = {"sampler", "builder", "viewer", "owner", "admin", NULL};

const char *role_name(Role role)
{
    return role_names[g_bit_nth_lsf(role, -1)];
}

bool role_parse(const char *text, Role *role, GError **error)
{
    for (size_t i = 0; role_names[i]; i++) {
        if (g_ascii_strcasecmp(text, role_names[i]) == 0) {
            *role = (Role)(1 << i);
            return true;
        }
    }
    g_autofree char *remedy = spelling_suggest(text, role_names, "choose sampler, builder, viewer, owner or admin");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "there is no role '%.40s'", text);
}

char *token_hash(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

/* clang-format off */

bool tokens_add(Db *db, const char *token, Caller holder, const char *label, int64_t lifetime_s, int64_t *id,
                GError **error)
{
    g_autofree char *hash = token_hash(token);
    return sql_query_int(db,
        "WITH added AS (INSERT INTO tokens (sha256, owner_id, role, label, expires_at)"
        "  SELECT $1, $2, $3, $4, now() + nullif($5::bigint, 0) * interval '1 s'"
        "  WHERE NOT EXISTS (SELECT FROM tokens WHERE sha256 = $1) ON CONFLICT DO NOTHING RETURNING id)"
        " SELECT max(id) FROM added",
        SQL_ARGS(hash, SQL_INT(holder.owner), role_name(holder.role), label, SQL_INT(lifetime_s)), id, error);
}

bool tokens_revoke(Db *db, int64_t id, int64_t *owner, GError **error)
{
    return sql_query_int(db,
        "WITH revoked AS (UPDATE tokens SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL RETURNING owner_id)"
        " SELECT max(owner_id) FROM revoked",
        SQL_ARGS(SQL_INT(id)), owner, error);
}

bool tokens_count(Db *db, Role role, int64_t *count, GError **error)
{
    return sql_query_int(db, "SELECT count(*) FROM live_tokens WHERE role = $1", SQL_ARGS(role_name(role)), count, error);
}

json_t *tokens_describe(Db *db, int64_t id, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT t.id, role, o.name AS owner, label, " SQL_UNIX("created_at") " AS created_at,"
            " " SQL_UNIX("expires_at") " AS expires_at, " SQL_UNIX("revoked_at") " AS revoked_at"
            " FROM tokens t JOIN owners o ON o.id = owner_id WHERE $1::int IN (t.id, 0) ORDER BY t.id"),
        SQL_ARGS(SQL_INT(id)), error);
}

char *tokens_version(Db *db, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
        "SELECT concat((TABLE access_version), (SELECT min(expires_at) FROM tokens WHERE expires_at > now()))",
        SQL_NO_ARGS, error);
    return rows ? g_strdup(sql_text(rows, 0, 0)) : NULL;
}

GHashTable *tokens_load(Db *db, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db,
        "SELECT sha256, role, owner_id, t.id, role IN ('admin', 'sampler') OR o.services ? '*'"
        " FROM live_tokens t JOIN owners o ON o.id = owner_id",
        SQL_NO_ARGS, error);
    if (!rows)
        return NULL;
    GHashTable *callers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int row = 0; row < PQntuples(rows); row++) {
        Caller caller = {(int)sql_int(rows, row, 2), .token_id = (int)sql_int(rows, row, 3),
                         .sees_fleet = sql_bool(rows, row, 4)};
        if (role_parse(sql_text(rows, row, 1), &caller.role, NULL))
            g_hash_table_insert(callers, g_strdup(sql_text(rows, row, 0)), g_memdup2(&caller, sizeof caller));
    }
    return callers;
}
