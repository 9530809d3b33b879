/* Batches that wait for the server, oldest first. Each is a file, so they outlive the sampler, and the next one to
 * open the directory takes them over. Samplers may share a directory, since the server counts a batch once.
 * Any thread may call these. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Spool Spool;

/* Makes the directory if need be. While it cannot be written to, a few megabytes wait in memory instead. */
Spool *spool_open(const char *directory, uint64_t max_bytes);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Drops the oldest batches if there is no room. */
void spool_put(Spool *spool, GBytes *batch);
/* The oldest batch and its number, or NULL. It stays until it is removed. */
GBytes *spool_peek(Spool *spool, uint64_t *number);
void spool_remove(Spool *spool, uint64_t number, bool was_delivered);

typedef struct {
    uint64_t batches, bytes, in_memory;
    uint64_t dropped;      /* batches, since it was opened */
    uint64_t oldest, next; /* batches are numbered in order; the two are equal when it is empty */
} SpoolState;

SpoolState spool_state(Spool *spool);
const char *spool_directory(const Spool *spool);
