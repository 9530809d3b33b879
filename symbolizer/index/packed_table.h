/* A table of integers that is small, yet read in place at any row.
 *
 * Rows come in blocks, and within a block each column takes just the bits that its largest value needs. The key,
 * and the first two values where they are not 0, are stored as distances from the block's smallest, so that
 * numbers which grow along the table stay short. */
#pragma once

#include <string.h>

#include "base/cursor.h"

enum { PACKED_BLOCK_ROWS = 32, PACKED_VALUES = 6, PACKED_BASED_VALUES = 2, PACKED_WORD_BYTES = 4 };
/* A field is read with one 8-byte load, which gives at least 57 bits and may reach past the last block. */
enum { PACKED_LOAD_BITS = 57, PACKED_SLACK_BYTES = 8 };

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
/* A row past the end has the greatest key. */
uint64_t packed_table_key(const PackedTable *table, size_t row);

static inline uint64_t packed_load(const uint8_t *bits, size_t at)
{
    uint64_t word;
    memcpy(&word, bits + at / 8, sizeof word);
    return word >> at % 8;
}

static inline uint64_t packed_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline size_t packed_block_bytes(const PackedBlock *block)
{
    return (size_t)(block->key_bits + block->row_bits) * (PACKED_BLOCK_ROWS / 8);
}

/* NULL if the block reaches outside the table. */
static inline const uint8_t *packed_block_bits(const PackedTable *table, const PackedBlock *block)
{
    size_t offset = (size_t)block->offset * PACKED_WORD_BYTES;
    return offset + packed_block_bytes(block) + PACKED_SLACK_BYTES <= table->bits_size ? table->bits + offset : NULL;
}

/* A row past the end has values of 0. This is most of a lookup; inlined, it decodes only the columns that are used. */
G_ALWAYS_INLINE static inline void packed_table_values(const PackedTable *table, size_t row,
                                                       uint32_t values[restrict PACKED_VALUES])
{
    const PackedBlock *block = row < table->count ? &table->blocks[row / PACKED_BLOCK_ROWS] : NULL;
    const uint8_t *bits = block ? packed_block_bits(table, block) : NULL;
    if (!bits) {
        memset(values, 0, PACKED_VALUES * sizeof *values);
        return;
    }
    size_t at = PACKED_BLOCK_ROWS * block->key_bits + row % PACKED_BLOCK_ROWS * block->row_bits;
    size_t end = at + block->row_bits;
    bool is_wide = block->row_bits > PACKED_LOAD_BITS;
    uint64_t word = packed_load(bits, at);
    for (size_t column = 0; column < PACKED_VALUES; column++) {
        unsigned width = block->bits[column] % 64;
        uint32_t value = word & packed_mask(width);
        values[column] = column < PACKED_BASED_VALUES && value ? value + block->bases[column] : value;
        at += width;
        word = G_UNLIKELY(is_wide) ? packed_load(bits, MIN(at, end)) : word >> width;
    }
}
