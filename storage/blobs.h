/* Large things, by key, in a directory or an S3 bucket. A key is a relative path that we make, never a user.
 *
 * Every blob is stored with a checksum, and a reader sees a whole one or none: ANNEAL_ERROR_NOT_FOUND means that it is
 * gone or damaged, so trying again cannot help. A store that is down or refuses us is ANNEAL_ERROR_UNAVAILABLE.
 *
 * A blob that a row refers to is written before that row, and removed after it. It never changes. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Blobs Blobs;

/* location is s3://BUCKET[/PREFIX] or a directory that other servers may share; NULL means own_directory. That one also
 * holds this server's scratch files and its copies of what it maps from S3. */
Blobs *blobs_open(const char *location, const char *own_directory, GError **error);
void blobs_free(Blobs *blobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blobs, blobs_free)

/* For messages. */
const char *blobs_location(const Blobs *blobs);

typedef enum {
    BLOB_DURABLE, /* on disk when the call returns */
    BLOB_DERIVED, /* a crash may lose or damage it */
} BlobSafety;

enum { BLOB_ID_DIGITS = 32 };

/* A key within folder that has never been used. */
char *blobs_new_key(const char *folder);

bool blobs_put(Blobs *blobs, const char *key, GBytes *bytes, BlobSafety safety, GError **error);
/* Uses up a file that lies in a scratch directory. */
bool blobs_put_file(Blobs *blobs, const char *key, const char *path, BlobSafety safety, GError **error);
/* Makes all that has been put durable. */
bool blobs_sync(Blobs *blobs, GError **error);

GBytes *blobs_get(Blobs *blobs, const char *key, GError **error);
/* Writes a copy to path, in a scratch directory. */
bool blobs_get_file(Blobs *blobs, const char *key, const char *path, GError **error);
/* Maps a blob that never changes. What comes from S3 is kept on this server's disk for the next time. */
GBytes *blobs_map(Blobs *blobs, const char *key, GError **error);
/* Whether it is there: in a directory, whole; in S3, which guards its own disks, at all. */
bool blobs_has(Blobs *blobs, const char *key);

typedef struct {
    const char *key;
    int64_t bytes; /* as stored */
    int64_t age_s; /* by the store's clock */
} BlobInfo;

/* Returning false ends the walk, which then fails too. */
typedef bool BlobVisitor(const BlobInfo *blob, void *data, GError **error);
/* Visits all blobs within a folder of keys, or "" for all, in no order. The visitor may remove them. */
bool blobs_walk(Blobs *blobs, const char *folder, BlobVisitor *visit, void *data, GError **error);

/* Removes a blob, or all within a folder of keys. It is no failure if there is none. */
bool blobs_remove_checked(Blobs *blobs, const char *key, GError **error);
/* The same, for a blob whose row is gone. If it fails or the guard objects, the collector will find what is left. */
void blobs_remove(Blobs *blobs, const char *key);
void blobs_guard_removal(Blobs *blobs, bool (*may_remove)(void *data), void *data);
/* Removes the blobs within a folder that were written longer ago than that. */
void blobs_expire(Blobs *blobs, const char *folder, int64_t seconds);
/* Removes what writers that died long ago left unfinished. */
bool blobs_tidy(Blobs *blobs, GError **error);

/* The path of a new, empty directory. g_auto(Scratch) removes it. */
typedef char *Scratch;
Scratch blobs_new_scratch(Blobs *blobs, GError **error);
void scratch_free(Scratch scratch);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Scratch, scratch_free, NULL)
/* Removes what an earlier server left in own_directory, for one that has just locked it. */
void blobs_clear_scratch(const char *own_directory);
