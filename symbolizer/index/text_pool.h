/* Numbers the distinct names or paths of an index as it is written. */
#pragma once

#include "symbolizer/index/list.h"

typedef struct {
    ListWriter list;
    GHashTable *numbers;
} TextPool;

void text_pool_init(TextPool *pool);
void text_pool_clear(TextPool *pool);

/* 0 for NULL and "". Borrows text for the life of the pool. Control characters are stored as \xNN, so that nothing
 * from an index can add a line to an answer or command a terminal. */
uint32_t text_pool_number(TextPool *pool, const char *text);

/* PART_READABLE_NAMES for a list of names. Adds its decompressed size to *readable_bytes. */
GBytes *text_pool_demangle(const List *names, unsigned threads, uint64_t *readable_bytes);
