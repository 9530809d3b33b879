/* A pool of PostgreSQL connections, shared by all threads. A lost connection is ANNEAL_ERROR_UNAVAILABLE. */
#pragma once

#include "base/json.h"

typedef struct Db Db;

/* Makes no connection yet. conninfo is a libpq URL or connection string. */
Db *db_new(const char *conninfo);
/* Also rolls back a transaction that was not committed. */
void db_free(Db *db);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_free)

/* A handle that takes the same calls as the pool, within one transaction. */
Db *db_begin(Db *pool, GError **error);
bool db_commit(Db *transaction, GError **error);

/* Brings the schema up to date, in one transaction. Servers that start together take turns. */
bool db_migrate(Db *pool, GError **error);
bool db_has_schema(Db *db, bool *has_schema, GError **error);
/* Fails with ANNEAL_ERROR_CONFLICT if a newer release has changed the schema. */
bool db_check_schema(Db *db, GError **error);
