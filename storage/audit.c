#include "storage/audit.h"

#include "storage/sql.h"

/* clang-format off */

bool audit_commit(Db *transaction, const Caller *caller, AuditEntry entry, GError **error)
{
    g_autoptr(json_t) details = entry.details ? entry.details : json_object();
    g_autofree char *text = json_dumps(details, JSON_COMPACT);
    return sql_run(transaction,
        "INSERT INTO audit (token_id, action, owner_id, subject, details) VALUES ($1, $2, $3, $4, $5)",
        SQL_ARGS(caller ? SQL_INT(caller->token_id) : NULL, entry.action, SQL_INT(entry.owner), entry.subject, text),
        error) && db_commit(transaction, error);
}

json_t *audit_read(Db *db, int scope, const AuditQuery *query, int64_t limit, GError **error)
{
    return sql_query_json(db,
        "SELECT " SQL_ROWS(
            "SELECT a.id, " SQL_UNIX("at") " AS at, action, o.name AS owner, subject, details,"
            " (SELECT json_build_object('id', id, 'role', role, 'label', label) FROM tokens WHERE id = token_id) AS token"
            " FROM audit a JOIN owners o ON o.id = owner_id WHERE ($1 = -1 OR owner_id = $1)"
            " AND ($2::text IS NULL OR subject = $2) AND at >= to_timestamp($3) AND ($4::bigint = 0 OR a.id < $4)"
            " ORDER BY a.id DESC LIMIT $5"),
        SQL_ARGS(SQL_INT(scope), query->subject, SQL_INT(query->since), SQL_INT(query->before_id), SQL_INT(limit)),
        error);
}
