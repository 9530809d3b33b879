/* A database as one file, by PostgreSQL's own pg_dump and pg_restore. */
#pragma once

#include "storage/site.h"

/* Writes the database as it is at one moment, and returns garbage_used_keys of that moment. */
char **dump_write(const Site *site, const char *path, GError **error);

/* Fails with ANNEAL_ERROR_CONFLICT if the database already holds an installation. */
bool dump_check_room(const Site *site, GError **error);
/* All of it or nothing. */
bool dump_load(const Site *site, const char *path, GError **error);
