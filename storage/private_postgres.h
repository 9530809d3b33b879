/* A PostgreSQL of our own in one directory, reached only through a Unix socket there. It is started again if it
 * dies, and ends when this process does. */
#pragma once

#include "base/error.h"

typedef struct PrivatePostgres PrivatePostgres;

/* Creates the database if need be, and returns once it takes connections. The caller keeps other servers out. */
PrivatePostgres *private_postgres_start(const char *directory, GError **error);
/* For reaching the one that another process runs. Stopping the result leaves that running. */
PrivatePostgres *private_postgres_visit(const char *directory, GError **error);
void private_postgres_stop(PrivatePostgres *postgres);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrivatePostgres, private_postgres_stop)

/* Valid within this process only. */
const char *private_postgres_conninfo(const PrivatePostgres *postgres);

/* The path of one of PostgreSQL's programs, or NULL. release is a major version, or "*" for the newest. */
char *postgres_find_program(const char *name, const char *release);
