/* Where one installation keeps its data: a database and a blob store, each outside or within its data directory. */
#pragma once

#include "storage/blobs.h"
#include "storage/db.h"
#include "storage/private_postgres.h"

/* As --data, --database and --blobs give them. The last two may be NULL. */
typedef struct {
    const char *data_directory, *database, *blobs;
} SitePlace;

typedef struct {
    int lock;
    PrivatePostgres *postgres; /* NULL for an outside database */
    char *conninfo;
    Db *db; /* its schema is as it was found */
    Blobs *blobs;
} Site;

/* Creates the data directory and what belongs in it, and keeps other processes out of it. */
Site *site_take(const SitePlace *place, GError **error);
/* Opens an installation that exists, whether or not its server is running. */
Site *site_visit(const SitePlace *place, GError **error);
void site_free(Site *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

/* Fails unless the data directory holds a database. */
bool site_check_embedded(const char *data_directory, GError **error);
/* From now on the data directory's own database is refused, since it is out of date. */
bool site_note_moved(const char *data_directory, GError **error);
