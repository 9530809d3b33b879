#include "storage/sql.h"

/* Each file of migrations/ and the number in its name. Numbers may have gaps. */
static const int numbers[] = {MIGRATION_NUMBERS};
static const char *const scripts[G_N_ELEMENTS(numbers)] = {
#include "migrations.inc"
};

bool db_has_schema(Db *db, bool *has_schema, GError **error)
{
    int64_t count;
    bool asked = sql_query_int(db, "SELECT count(to_regclass('migrations'))", SQL_NO_ARGS, &count, error);
    *has_schema = count > 0;
    return asked;
}

bool db_check_schema(Db *db, GError **error)
{
    int64_t unknown;
    if (!sql_query_int(db, "SELECT max(number) FROM migrations WHERE number NOT IN (" MIGRATION_LIST ")", SQL_NO_ARGS,
                       &unknown, error))
        return false;
    return !unknown ||
           error_fail(error, ANNEAL_ERROR_CONFLICT, "run the newer release of Anneal that wrote it",
                      "the database has schema %" G_GINT64_FORMAT ", which this release does not know", unknown);
}

static bool apply_if_new(Db *transaction, size_t position, GError **error)
{
    int64_t added;
    if (sql_query_int(transaction,
                      "WITH added AS (INSERT INTO migrations VALUES ($1) ON CONFLICT DO NOTHING RETURNING 1)"
                      " SELECT count(*) FROM added",
                      SQL_ARGS(SQL_INT(numbers[position])), &added, error) &&
        (!added || sql_run_script(transaction, scripts[position], error)))
        return true;
    g_prefix_error(error, "migration %d: ", numbers[position]);
    return false;
}

bool db_migrate(Db *pool, GError **error)
{
    /* The lock makes servers that start together take turns. */
    static const char prepare[] = "SELECT pg_advisory_xact_lock(" SQL_LOCK_MIGRATE ");"
                                  " CREATE TABLE IF NOT EXISTS migrations"
                                  " (number integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())";
    g_autoptr(Db) transaction = db_begin(pool, error);
    if (!transaction || !sql_run_script(transaction, prepare, error) || !db_check_schema(transaction, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!apply_if_new(transaction, i, error))
            return false;
    return db_commit(transaction, error);
}
