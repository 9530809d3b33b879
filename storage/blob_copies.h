/* This server's copies of blobs from S3, as files in one directory. Past a budget, the least used go first. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct BlobCopies BlobCopies;

BlobCopies *blob_copies_new(const char *directory, int64_t budget_bytes);
void blob_copies_free(BlobCopies *copies);

/* Returns -1 if there is none. */
int blob_copies_open(BlobCopies *copies, const char *key);
/* Moves in a file, in place of any earlier copy. A failure only costs time later. */
void blob_copies_add(BlobCopies *copies, const char *key, const char *path, int64_t bytes);
