#include "storage/sessions.h"

#include "storage/sql.h"
#include "storage/tokens.h"

enum { MAX_SESSIONS_OF_A_TOKEN = 1000 };

/* clang-format off */

bool sessions_add(Db *db, const char *secret, int token_id, int64_t lifetime_s, GError **error)
{
    g_autofree char *hash = token_hash(secret);
    return sql_run(db,
        "WITH ended AS (DELETE FROM sessions WHERE sha256 IN ("
        "  SELECT sha256 FROM sessions WHERE expires_at <= now() UNION"
        "  (SELECT sha256 FROM sessions WHERE token_id = $2 ORDER BY expires_at DESC OFFSET $4)))"
        " INSERT INTO sessions VALUES ($1, $2, now() + $3 * interval '1 s')",
        SQL_ARGS(hash, SQL_INT(token_id), SQL_INT(lifetime_s), SQL_INT(MAX_SESSIONS_OF_A_TOKEN - 1)), error);
}

bool sessions_find(Db *db, const char *secret, int64_t *token_id, GError **error)
{
    g_autofree char *hash = token_hash(secret);
    return sql_query_int(db, "SELECT max(token_id) FROM sessions WHERE sha256 = $1 AND expires_at > now()",
                         SQL_ARGS(hash), token_id, error);
}

bool sessions_remove(Db *db, const char *secret, GError **error)
{
    g_autofree char *hash = token_hash(secret);
    return sql_run(db, "DELETE FROM sessions WHERE sha256 = $1", SQL_ARGS(hash), error);
}
