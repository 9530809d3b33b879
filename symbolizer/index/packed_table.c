#include "symbolizer/index/packed_table.h"

G_STATIC_ASSERT(sizeof(PackedBlock) == 20 && G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { CACHE_LINE_BYTES = 64, USUAL_BLOCK_LINES = 3 };

void packed_writer_init(PackedWriter *writer, bool is_keyed)
{
    *writer = (PackedWriter){
        .is_keyed = is_keyed, .keys = g_string_new(NULL), .blocks = g_string_new(NULL), .bits = g_string_new(NULL)};
}

void packed_writer_clear(PackedWriter *writer)
{
    g_string_free(writer->keys, TRUE);
    g_string_free(writer->blocks, TRUE);
    g_string_free(writer->bits, TRUE);
}

static uint8_t bits_for(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Fields are stored in order, so the bits above `at` are still zero. */
static void store(uint8_t *bits, size_t at, uint64_t value)
{
    uint64_t word = bits[at / 8] | value << at % 8;
    memcpy(bits + at / 8, &word, sizeof word);
}

/* Makes a column's values small, keeping 0 as it is, and returns what to add back. */
static uint32_t subtract_base(PackedRow *rows, size_t count, size_t column)
{
    uint32_t base = UINT32_MAX;
    for (size_t i = 0; i < count; i++)
        base = MIN(base, rows[i].values[column] - 1);
    for (size_t i = 0; i < count; i++)
        rows[i].values[column] -= rows[i].values[column] ? base : 0;
    return base;
}

static PackedBlock measure_block(PackedRow *rows, size_t count)
{
    PackedBlock block = {.key_bits = bits_for(rows[count - 1].key - rows[0].key)};
    if (block.key_bits > 56)
        block.key_bits = 64;
    for (size_t column = 0; column < PACKED_VALUES; column++) {
        if (column < PACKED_BASED_VALUES)
            block.bases[column] = subtract_base(rows, count, column);
        uint32_t used = 0;
        for (size_t i = 0; i < count; i++)
            used |= rows[i].values[column];
        block.bits[column] = bits_for(used);
        block.row_bits += block.bits[column];
    }
    return block;
}

static void write_block(PackedWriter *writer, size_t count)
{
    PackedRow *rows = writer->pending;
    PackedBlock block = measure_block(rows, count);
    block.offset = writer->bits->len / PACKED_WORD_BYTES;

    uint8_t bits[sizeof writer->pending + PACKED_SLACK_BYTES] = {0};
    for (size_t i = 0; i < count; i++)
        store(bits, i * block.key_bits, rows[i].key - rows[0].key);
    size_t at = PACKED_BLOCK_ROWS * block.key_bits;
    for (size_t i = 0; i < count; i++) {
        for (size_t column = 0; column < PACKED_VALUES; at += block.bits[column++])
            store(bits, at, rows[i].values[column]);
    }
    if (writer->is_keyed)
        g_string_append_len(writer->keys, (const char *)&rows[0].key, sizeof rows[0].key);
    g_string_append_len(writer->blocks, (const char *)&block, sizeof block);
    g_string_append_len(writer->bits, (const char *)bits, (gssize)packed_block_bytes(&block));
}

uint32_t packed_writer_add(PackedWriter *writer, const PackedRow *row)
{
    writer->pending[writer->count++ % PACKED_BLOCK_ROWS] = *row;
    if (writer->count % PACKED_BLOCK_ROWS == 0)
        write_block(writer, PACKED_BLOCK_ROWS);
    return writer->count;
}

GBytes *packed_writer_finish(PackedWriter *writer)
{
    if (writer->count % PACKED_BLOCK_ROWS)
        write_block(writer, writer->count % PACKED_BLOCK_ROWS);
    uint32_t head[] = {writer->count, writer->is_keyed};
    GString *table = g_string_new_len((const char *)head, sizeof head);
    const GString *parts[] = {writer->keys, writer->blocks, writer->bits};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_len(table, parts[i]->str, (gssize)parts[i]->len);
    g_string_append_len(table, (const char[PACKED_SLACK_BYTES]){0}, PACKED_SLACK_BYTES);
    return g_string_free_to_bytes(table);
}

bool packed_table_open(PackedTable *table, Cursor bytes, GError **error)
{
    uint32_t count, is_keyed;
    if (!cursor_u32(&bytes, &count, error) || !cursor_u32(&bytes, &is_keyed, error))
        return false;
    table->count = count;
    table->block_count = (table->count + PACKED_BLOCK_ROWS - 1) / PACKED_BLOCK_ROWS;
    table->key_count = is_keyed ? table->block_count : 0;
    const uint8_t *keys, *blocks;
    if (!cursor_take(&bytes, table->key_count * sizeof *table->keys, &keys, error) ||
        !cursor_take(&bytes, table->block_count * sizeof *table->blocks, &blocks, error))
        return false;
    table->keys = (const uint64_t *)keys;
    table->blocks = (const PackedBlock *)blocks;
    table->bits = bytes.at;
    table->bits_size = cursor_remaining(&bytes);
    return true;
}

static size_t search_block(const PackedTable *table, size_t number, uint64_t key)
{
    const PackedBlock *block = &table->blocks[number];
    const uint8_t *bits = packed_block_bits(table, block);
    if (!bits || key < table->keys[number])
        return 0;
    uint64_t distance = key - table->keys[number], key_mask = packed_mask(block->key_bits);
    size_t first = number * PACKED_BLOCK_ROWS, row = 0;
    for (size_t left = MIN(table->count - first, PACKED_BLOCK_ROWS); left > 1; left -= left / 2)
        row += (packed_load(bits, (row + left / 2) * block->key_bits) & key_mask) <= distance ? left / 2 : 0;
    return first + row + 1;
}

/* Both searches choose without branching, since random addresses make every branch a coin toss. */
void packed_table_search(const PackedTable *table, const uint64_t *keys, size_t count, size_t *rows_up_to)
{
    size_t *blocks = memset(rows_up_to, 0, count * sizeof *rows_up_to);
    if (table->key_count == 0)
        return;
    for (size_t left = table->key_count; left > 1; left -= left / 2) {
        for (size_t i = 0; i < count; i++)
            blocks[i] += table->keys[blocks[i] + left / 2] <= keys[i] ? left / 2 : 0;
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *bits = packed_block_bits(table, &table->blocks[blocks[i]]);
        for (size_t line = 0; bits && line < USUAL_BLOCK_LINES; line++)
            __builtin_prefetch(bits + line * CACHE_LINE_BYTES);
    }
    for (size_t i = 0; i < count; i++)
        rows_up_to[i] = search_block(table, blocks[i], keys[i]);
}

size_t packed_table_rows_up_to(const PackedTable *table, uint64_t key)
{
    size_t rows;
    packed_table_search(table, &key, 1, &rows);
    return rows;
}

uint64_t packed_table_key(const PackedTable *table, size_t row)
{
    size_t number = row / PACKED_BLOCK_ROWS;
    if (row >= table->count || number >= table->key_count)
        return UINT64_MAX;
    const PackedBlock *block = &table->blocks[number];
    const uint8_t *bits = packed_block_bits(table, block);
    size_t at = row % PACKED_BLOCK_ROWS * block->key_bits;
    return table->keys[number] + (bits ? packed_load(bits, at) & packed_mask(block->key_bits) : 0);
}
