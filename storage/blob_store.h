/* What blobs.c needs of a place that keeps bytes; for the files of this folder only. A store knows nothing of
 * checksums. Its readers fail with ANNEAL_ERROR_NOT_FOUND only if they are sure that the key is not there. */
#pragma once

#include "storage/blobs.h"

#define BLOB_SCRATCH_FOLDER "scratch"
/* No upload takes this long, so what is still unfinished has been abandoned. */
enum { BLOB_ABANDONED_S = 6 * 3600 };

typedef struct BlobStore BlobStore;

struct BlobStore {
    bool (*put)(BlobStore *store, const char *key, GBytes *bytes, BlobSafety safety, GError **error);
    bool (*put_file)(BlobStore *store, const char *key, const char *path, BlobSafety safety, GError **error);
    GBytes *(*get)(BlobStore *store, const char *key, GError **error);
    /* NULL for a directory, whose files are checked where they lie. */
    bool (*has)(BlobStore *store, const char *key);
    /* Writes to an empty file. path is for messages. */
    bool (*download)(BlobStore *store, const char *key, int fd, const char *path, GError **error);
    bool (*walk)(BlobStore *store, const char *folder, BlobVisitor *visit, void *data, GError **error);
    bool (*remove)(BlobStore *store, const char *key, GError **error);
    bool (*tidy)(BlobStore *store, GError **error);
    void (*free)(BlobStore *store);
    /* NULL for a bucket, where every put is durable. */
    bool (*sync)(BlobStore *store, GError **error);
};

BlobStore *blob_directory_open(const char *path, GError **error);
BlobStore *blob_bucket_open(const char *url, GError **error);

bool blob_fail_missing(const char *key, GError **error);
