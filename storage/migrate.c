#include "storage/sql.h"

static const char *const migrations[] = {
#include "migrations.inc"
};

bool sql_migrate(Db *pool, GError **error)
{
    /* The lock makes servers that start together take turns. */
    static const char prepare[] = "SELECT pg_advisory_xact_lock(" SQL_LOCK_MIGRATE ");"
                                  " CREATE TABLE IF NOT EXISTS migrations"
                                  " (number integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())";
    const int64_t known = G_N_ELEMENTS(migrations);
    int64_t applied;
    g_autoptr(Db) transaction = db_begin(pool, error);
    if (!transaction || !sql_run_script(transaction, prepare, error) ||
        !sql_query_int(transaction, "SELECT max(number) FROM migrations", SQL_NO_ARGS, &applied, error))
        return false;
    if (applied > known)
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "run the newer release of Anneal that wrote it",
                          "the database has schema %" G_GINT64_FORMAT
                          ", and this release knows only up to %" G_GINT64_FORMAT,
                          applied, known);

    for (int64_t number = applied + 1; number <= known; number++) {
        if (!sql_run_script(transaction, migrations[number - 1], error) ||
            !sql_run(transaction, "INSERT INTO migrations VALUES ($1)", SQL_ARGS(SQL_INT(number)), error)) {
            g_prefix_error(error, "migration %" G_GINT64_FORMAT ": ", number);
            return false;
        }
    }
    return db_commit(transaction, error);
}
