/* Ties a database to its blob store, by a mark in the store. With another store the database would miss all its data,
 * and another database's collector would take that data for garbage. A wrong pair is ANNEAL_ERROR_CONFLICT. */
#pragma once

#include "storage/blobs.h"
#include "storage/db.h"

/* Joins a new database and an empty store, or checks that they were joined. */
bool installation_join(Db *db, Blobs *blobs, GError **error);
/* Only checks, and returns the installation's id. */
char *installation_id(Db *db, Blobs *blobs, GError **error);
/* Whether the store answers, and has a mark. */
bool installation_reach(Blobs *blobs, GError **error);

/* Marks an empty store, unless it has this mark already. No server starts on one that has a mark of another kind. */
bool installation_reserve(Blobs *blobs, const char *mark, GError **error);
/* Joins a database that was just restored with the store that was reserved for it. */
bool installation_adopt(Db *db, Blobs *blobs, const char *mark, GError **error);
