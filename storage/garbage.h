/* Blobs that no row refers to, such as a crash leaves between a blob and its row. They are found by listing the store,
 * and removed an hour later if still nothing refers to them. migrations/003_replicas.sql says why that is safe. */
#pragma once

#include <stdatomic.h>

#include "storage/blobs.h"
#include "storage/db.h"

/* These give up once *stopping is set. */
bool garbage_find(Db *db, Blobs *blobs, const atomic_bool *stopping, GError **error);
bool garbage_remove(Db *db, Blobs *blobs, const atomic_bool *stopping, int64_t *removed, GError **error);

/* Call it before storing under a key that may have been used before, such as a digest. */
bool garbage_spare(Db *db, const char *key, GError **error);

/* The folders whose blobs rows refer to, ended by NULL. All other blobs can be made again, or are passing. */
extern const char *const garbage_folders[];
/* Whether a key of garbage_used_keys stands for all the blobs in a folder. */
bool garbage_is_folder(const char *key);
/* What rows refer to, ended by NULL. */
char **garbage_used_keys(Db *db, GError **error);

/* Keeps every replica from removing a blob that a row refers to, now or later, until the result is freed. It is a
 * transaction: if committing it fails, the hold may have ended early. */
Db *garbage_hold(Db *pool, GError **error);
/* Whether a blob whose row is already gone may be removed: nothing holds them. Suits blobs_guard_removal. */
bool garbage_is_free(void *db);
