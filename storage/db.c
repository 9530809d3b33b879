#include <poll.h>
#include <string.h>

#include "storage/sql.h"

enum { MAX_CONNECTIONS = 24 };

typedef struct {
    PGconn *pg;
    GHashTable *prepared; /* the addresses of the SQL texts */
} Connection;

struct Db {
    /* Set in a transaction: */
    Db *pool;
    Connection *connection;
    /* Set in the pool: */
    char *conninfo;
    GMutex lock;
    GCond released;
    GQueue idle;
    unsigned in_use;
};

static void connection_free(void *data)
{
    Connection *connection = data;
    PQfinish(connection->pg);
    g_hash_table_unref(connection->prepared);
    g_free(connection);
}

static void set_failure(PGconn *pg, const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    g_autofree char *message = g_strdup(primary ? primary : PQerrorMessage(pg));
    message[strcspn(message, "\n")] = '\0';
    /* SQLSTATE classes: connection, deadlock, out of resources, shutdown. */
    bool passes = !state || g_str_has_prefix(state, "08") || g_str_has_prefix(state, "40") ||
                  g_str_has_prefix(state, "53") || g_str_has_prefix(state, "57");
    if (passes)
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "try again; if it lasts, check PostgreSQL and its disk",
                  "the database is not available: %s", message);
    else
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "database error %s: %s", state, message);
}

static void ignore_notice(void *data G_GNUC_UNUSED, const char *message G_GNUC_UNUSED)
{
}

static Connection *connection_new(const char *conninfo, GError **error)
{
    /* A peer that has vanished is given up within half a minute, on both sides, and with it the locks that it held. */
    const char *keys[] = {"connect_timeout",  "keepalives_idle", "keepalives_interval", "tcp_user_timeout",
                          "application_name", "dbname",          "client_encoding",     NULL};
    const char *values[] = {"10", "10", "5", "30000", "anneal", conninfo, "UTF8", NULL};
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){PQconnectdbParams(keys, values, 1), g_hash_table_new(NULL, NULL)};
    PQsetNoticeProcessor(connection->pg, ignore_notice, NULL);

    /* A plan kept from when a table was empty would scan it whole. And an acknowledgement promises a durable commit,
     * whatever the database's own default. */
    g_autoptr(PGresult) result = NULL;
    if (PQstatus(connection->pg) == CONNECTION_OK)
        result = PQexec(connection->pg,
                        "SET TimeZone = 'UTC'; SET jit = off; SET plan_cache_mode = force_custom_plan;"
                        " SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 30000;"
                        " SELECT set_config('synchronous_commit', 'on', false)"
                        " WHERE current_setting('synchronous_commit') = 'off'");
    if (PQresultStatus(result) != PGRES_TUPLES_OK) {
        set_failure(connection->pg, result, error);
        connection_free(connection);
        return NULL;
    }
    return connection;
}

/* An idle connection has something to read only if PostgreSQL has ended it. */
static bool connection_was_closed(const Connection *connection)
{
    return poll(&(struct pollfd){.fd = PQsocket(connection->pg), .events = POLLIN}, 1, 0) != 0;
}

static void release(Db *pool, Connection *connection)
{
    if (connection && PQtransactionStatus(connection->pg) != PQTRANS_IDLE)
        g_clear_pointer(&connection, connection_free);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    if (connection)
        g_queue_push_head(&pool->idle, connection);
    pool->in_use--;
    g_cond_signal(&pool->released);
}

static Connection *acquire(Db *pool, GError **error)
{
    g_mutex_lock(&pool->lock);
    while (pool->in_use == MAX_CONNECTIONS)
        g_cond_wait(&pool->released, &pool->lock);
    pool->in_use++;
    Connection *connection = g_queue_pop_head(&pool->idle);
    g_mutex_unlock(&pool->lock);

    if (connection && connection_was_closed(connection))
        g_clear_pointer(&connection, connection_free);
    if (!connection)
        connection = connection_new(pool->conninfo, error);
    if (!connection)
        release(pool, NULL);
    return connection;
}

/* Takes result, and returns it if it is a success. */
static PGresult *checked(PGconn *pg, PGresult *result, GError **error)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    set_failure(pg, result, error);
    PQclear(result);
    return NULL;
}

static PGresult *execute(Connection *connection, const char *sql, SqlArgs args, GError **error)
{
    PGconn *pg = connection->pg;
    const char *name = SQL_INT((intptr_t)sql);
    if (!g_hash_table_contains(connection->prepared, sql)) {
        g_autoptr(PGresult) prepared = checked(pg, PQprepare(pg, name, sql, 0, NULL), error);
        if (!prepared)
            return NULL;
        g_hash_table_add(connection->prepared, (void *)sql);
    }
    return checked(pg, PQexecPrepared(pg, name, args.count, args.values, NULL, NULL, 0), error);
}

PGresult *sql_query(Db *db, const char *sql, SqlArgs args, GError **error)
{
    if (db->pool)
        return execute(db->connection, sql, args, error);
    Connection *connection = acquire(db, error);
    if (!connection)
        return NULL;
    PGresult *result = execute(connection, sql, args, error);
    release(db, connection);
    return result;
}

bool sql_run(Db *db, const char *sql, SqlArgs args, GError **error)
{
    g_autoptr(PGresult) result = sql_query(db, sql, args, error);
    return result != NULL;
}

bool sql_query_int(Db *db, const char *sql, SqlArgs args, int64_t *value, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, args, error);
    *value = rows ? sql_int(rows, 0, 0) : 0;
    return rows != NULL;
}

json_t *sql_query_json(Db *db, const char *sql, SqlArgs args, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, args, error);
    if (!rows)
        return NULL;
    json_error_t problem;
    json_t *value = json_loads(PQgetvalue(rows, 0, 0), 0, &problem);
    if (!value)
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "the database's JSON is unreadable: %s", problem.text);
    return value;
}

char **sql_query_strings(Db *db, const char *sql, SqlArgs args, GError **error)
{
    g_autoptr(PGresult) rows = sql_query(db, sql, args, error);
    if (!rows)
        return NULL;
    char **strings = g_new0(char *, PQntuples(rows) + 1);
    for (int row = 0; row < PQntuples(rows); row++)
        strings[row] = g_strdup(PQgetvalue(rows, row, 0));
    return strings;
}

bool sql_run_script(Db *transaction, const char *script, GError **error)
{
    PGconn *pg = transaction->connection->pg;
    g_autoptr(PGresult) result = checked(pg, PQexec(pg, script), error);
    return result != NULL;
}

const char *sql_format_int(char text[24], int64_t value)
{
    g_snprintf(text, 24, "%" G_GINT64_FORMAT, value);
    return text;
}

const char *sql_text(const PGresult *rows, int row, int column)
{
    return PQgetisnull(rows, row, column) ? NULL : PQgetvalue(rows, row, column);
}

int64_t sql_int(const PGresult *rows, int row, int column)
{
    return g_ascii_strtoll(PQgetvalue(rows, row, column), NULL, 10);
}

bool sql_bool(const PGresult *rows, int row, int column)
{
    return PQgetvalue(rows, row, column)[0] == 't';
}

Db *db_new(const char *conninfo)
{
    Db *db = g_new0(Db, 1);
    db->conninfo = g_strdup(conninfo);
    return db;
}

void db_free(Db *db)
{
    if (!db)
        return;
    if (db->connection) {
        if (PQtransactionStatus(db->connection->pg) != PQTRANS_IDLE)
            sql_run_script(db, "ROLLBACK", NULL);
        release(db->pool, db->connection);
    }
    g_queue_clear_full(&db->idle, connection_free);
    g_free(db->conninfo);
    g_free(db);
}

Db *db_begin(Db *pool, GError **error)
{
    g_autoptr(Db) transaction = g_new0(Db, 1);
    transaction->pool = pool;
    transaction->connection = acquire(pool, error);
    if (!transaction->connection || !sql_run_script(transaction, "BEGIN ISOLATION LEVEL READ COMMITTED", error))
        return NULL;
    return g_steal_pointer(&transaction);
}

bool db_commit(Db *transaction, GError **error)
{
    /* PostgreSQL would answer such a COMMIT with success, having rolled back. */
    if (PQtransactionStatus(transaction->connection->pg) != PQTRANS_INTRANS)
        return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "cannot commit a transaction that has failed");
    return sql_run_script(transaction, "COMMIT", error);
}
