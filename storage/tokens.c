#include "storage/tokens.h"

#include <string.h>

#include "storage/sql.h"

static const char *const role_names[] = {"sampler", "builder", "viewer", "owner", "admin"};

const char *role_name(Role role)
{
    return role_names[g_bit_nth_lsf(role, -1)];
}

bool tokens_add(Db *db, const char *token, Caller holder, const char *label, GError **error)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    return sql_run(db,
                   "INSERT INTO tokens (sha256, owner_id, role, label) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                   SQL_ARGS(hash, SQL_INT(holder.owner), role_name(holder.role), label), error);
}

bool tokens_find(Db *db, const char *token, Caller *holder, GError **error)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autoptr(PGresult) rows = sql_query(
        db, "SELECT owner_id, role FROM tokens WHERE sha256 = $1 AND revoked_at IS NULL", SQL_ARGS(hash), error);
    if (!rows)
        return false;
    for (size_t i = 0; PQntuples(rows) && i < G_N_ELEMENTS(role_names); i++) {
        if (strcmp(sql_text(rows, 0, 1), role_names[i]) == 0) {
            *holder = (Caller){(int)sql_int(rows, 0, 0), (Role)(1 << i)};
            return true;
        }
    }
    return error_fail(
        error, ANNEAL_ERROR_DENIED,
        "set ANNEAL_TOKEN or --token-file to one of this server's, such as admin.token in its --data directory",
        "the server does not accept this token");
}
