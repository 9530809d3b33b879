/* The space that history takes, and deleting what lies behind the horizons. */
#pragma once

#include "storage/pieces.h"

/* What counts against the disk budget: all pieces, and the blobs that are about to be removed. */
bool retention_space_used(Db *db, int64_t *bytes, GError **error);

typedef struct {
    Tier tier;
    int64_t at; /* an hour's start */
    int64_t bytes;
} Space;

typedef struct {
    int64_t now, newest; /* Unix times: the database's, and the start of the last hour that has samples */
    GArray *spaces;      /* Space, oldest first */
} Inventory;

void inventory_clear(Inventory *inventory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inventory, inventory_clear)

bool retention_inventory(Db *db, Inventory *inventory, GError **error);

/* No horizon ever moves back. */
bool retention_advance(Db *db, const Horizons *horizons, GError **error);

/* Deletes some of the rows behind the horizons, and sets *more if there may be others. */
bool retention_delete(Db *db, bool *more, GError **error);

/* Some of the blobs that nothing needs any more, ended by NULL. They are listed again until they are forgotten. */
char **retention_dropped_blobs(Db *db, GError **error);
bool retention_forget_blobs(Db *db, char **blobs, GError **error);
