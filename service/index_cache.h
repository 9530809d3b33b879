/* The indexes that stay mapped: the most recently used, up to a number of bytes. */
#pragma once

#include "storage/blobs.h"
#include "symbolizer/sym_index.h"

/* Keeps an index mapped until it is released, even if the cache drops it. */
typedef struct {
    SymIndex *index;
} HeldIndex;

void held_index_release(HeldIndex *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldIndex, held_index_release)

typedef struct IndexCache IndexCache;

IndexCache *index_cache_new(int64_t budget_bytes);
void index_cache_free(IndexCache *cache);

/* Fails with ANNEAL_ERROR_NOT_FOUND if the blob is gone or damaged. */
HeldIndex *index_cache_open(IndexCache *cache, Blobs *blobs, const char *key, GError **error);
