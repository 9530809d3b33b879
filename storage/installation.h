/* Ties a database to its blob store. With another store it would miss all its data, and another database's collector
 * would take that data for garbage. */
#pragma once

#include "storage/blobs.h"
#include "storage/db.h"

/* Joins a new database and a new store. Fails with ANNEAL_ERROR_CONFLICT if either belongs with another. */
bool installation_join(Db *db, Blobs *blobs, GError **error);
/* Fails unless the store is one that no database has joined. */
bool installation_check_unused(Blobs *blobs, GError **error);
/* Whether the store answers, and is one that has been joined. */
bool installation_reach(Blobs *blobs, GError **error);
