/* A table of integers that is small, yet read in place at any row.
 *
 * Rows come in blocks, and within a block each column takes just the bits that its largest value needs. The key,
 * and the first two values where they are not 0, are stored as distances from the block's smallest, so that
 * numbers which grow along the table stay short. */
#pragma once

#include <string.h>

#include "base/cursor.h"

enum { PACKED_BLOCK_ROWS = 32, PACKED_VALUES = 6, PACKED_BASED_VALUES = 2 };

typedef struct {
    uint64_t key; /* rising in a keyed table, else 0 */
    uint32_t values[PACKED_VALUES];
} PackedRow;

typedef struct {
    uint32_t offset; /* of the block's keys, in 4-byte words; its rows' values follow */
    uint32_t bases[PACKED_BASED_VALUES];
    uint8_t key_bits; /* up to 56, or 64 */
    uint8_t bits[PACKED_VALUES];
    uint8_t row_bits; /* the sum of bits */
} PackedBlock;

typedef struct {
    bool is_keyed;
    uint32_t count;
    PackedRow pending[PACKED_BLOCK_ROWS];
    GString *keys, *blocks, *bits;
} PackedWriter;

void packed_writer_init(PackedWriter *writer, bool is_keyed);
void packed_writer_clear(PackedWriter *writer);
/* Returns how many rows there now are. */
uint32_t packed_writer_add(PackedWriter *writer, const PackedRow *row);
/* The table's bytes, which must be stored at a multiple of 8. */
GBytes *packed_writer_finish(PackedWriter *writer);

typedef struct {
    size_t count, block_count, key_count;
    const uint64_t *keys; /* each block's first */
    const PackedBlock *blocks;
    const uint8_t *bits;
    size_t bits_size;
} PackedTable;

/* Borrows the bytes. Blocks are checked as they are read: a damaged one reads as zeros. */
bool packed_table_open(PackedTable *table, Cursor bytes, GError **error);

/* For each of some keys, the number of rows whose key is at most that one. Searching for several at once lets their
 * waits for memory overlap. */
void packed_table_search(const PackedTable *table, const uint64_t *keys, size_t count, size_t *rows_up_to);
size_t packed_table_rows_up_to(const PackedTable *table, uint64_t key);
/* A row past the end has the greatest key, and values of 0. */
uint64_t packed_table_key(const PackedTable *table, size_t row);
void packed_table_values(const PackedTable *table, size_t row, uint32_t values[PACKED_VALUES]);
