/* Large things, by key, in a directory. A key is a relative path that we make, never a user. A reader sees a whole
 * blob or none. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Blobs Blobs;

Blobs *blobs_open(const char *directory, GError **error);
void blobs_free(Blobs *blobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blobs, blobs_free)

typedef enum {
    BLOB_DURABLE, /* on disk when the call returns */
    BLOB_DERIVED, /* a crash may lose or damage it */
} BlobSafety;

bool blobs_put(Blobs *blobs, const char *key, GBytes *bytes, BlobSafety safety, GError **error);
/* Moves in a file that lies in a scratch directory. */
bool blobs_put_file(Blobs *blobs, const char *key, const char *path, BlobSafety safety, GError **error);

/* These fail with ANNEAL_ERROR_NOT_FOUND if there is no such blob. */
GBytes *blobs_get(Blobs *blobs, const char *key, GError **error);
/* Makes the blob appear at path, in a scratch directory. It must not be written to. */
bool blobs_get_file(Blobs *blobs, const char *key, const char *path, GError **error);
/* A path at which to read or map the blob, if it exists. */
char *blobs_local_path(Blobs *blobs, const char *key);

/* Removes a blob, or all within a folder of keys. */
void blobs_remove(Blobs *blobs, const char *key);
/* Removes what lies directly in a folder and was written longer ago than that. */
void blobs_expire(Blobs *blobs, const char *folder, int64_t seconds);

/* The path of a new, empty directory. g_auto(Scratch) removes it; after a crash, expiring this folder does. */
#define BLOBS_SCRATCH_FOLDER "scratch"
typedef char *Scratch;
Scratch blobs_new_scratch(Blobs *blobs, GError **error);
void scratch_free(Scratch scratch);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Scratch, scratch_free, NULL)
