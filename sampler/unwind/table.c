#include "sampler/unwind/table.h"

#include <string.h>

enum {
    /* These bound what a hostile file can cost. The largest real programs have a third as many of each. */
    MAX_ROWS = MAX_CHUNKS * CHUNK_ROWS,
    MAX_RULES_IN_A_FILE = MAX_RULES / 4,
    /* A shorter gap between functions is padding, and needs no row. */
    FUNCTION_ALIGNMENT = 16,
};

static guint rule_hash(gconstpointer rule)
{
    uint32_t words[sizeof(UnwindRule) / sizeof(uint32_t)];
    memcpy(words, rule, sizeof words);
    return (words[0] * 0x9e3779b1 + words[1]) * 0x9e3779b1 + words[2];
}

static gboolean rule_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(UnwindRule)) == 0;
}

GHashTable *unwind_rule_set_new(void)
{
    return g_hash_table_new_full(rule_hash, rule_equal, g_free, NULL);
}

UnwindTable *unwind_table_new(const ElfImage *image)
{
    UnwindTable *table = g_new0(UnwindTable, 1);
    table->rows = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(UnwindRow)), 1);
    table->rules = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(UnwindRule)), 1);
    table->rule_numbers = unwind_rule_set_new();
    table->image = image;
    return table;
}

void unwind_table_free(UnwindTable *table)
{
    if (!table)
        return;
    g_array_unref(table->rows);
    g_array_unref(table->rules);
    g_hash_table_unref(table->rule_numbers);
    g_free(table);
}

/* A segment's end counts as part of it. */
static bool offset_of(const UnwindTable *table, uint64_t address, uint32_t *offset)
{
    for (guint i = 0; i < table->image->segments->len; i++) {
        const ElfSegment *segment = &g_array_index(table->image->segments, ElfSegment, i);
        uint64_t found = address - segment->vaddr + segment->offset;
        if (address - segment->vaddr <= segment->size && found < UINT32_MAX) {
            *offset = (uint32_t)found;
            return true;
        }
    }
    return false;
}

static void add_row(UnwindTable *table, uint64_t address, uint32_t rule)
{
    UnwindRow row = {.rule = rule};
    if (table->rows->len < MAX_ROWS && offset_of(table, address, &row.offset))
        g_array_append_val(table->rows, row);
}

void unwind_table_add(UnwindTable *table, uint64_t address, UnwindRule rule)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->rule_numbers, &rule));
    if (!number && table->rules->len < MAX_RULES_IN_A_FILE) {
        number = table->rules->len;
        g_array_append_val(table->rules, rule);
        g_hash_table_insert(table->rule_numbers, g_memdup2(&rule, sizeof rule), GUINT_TO_POINTER(number));
    }
    add_row(table, address, number);
}

void unwind_table_end(UnwindTable *table, uint64_t address)
{
    add_row(table, address, 0);
}

bool unwind_table_covers(const UnwindTable *table, uint64_t address, uint64_t size)
{
    uint32_t start;
    if (!offset_of(table, address, &start))
        return false;
    for (guint i = 0; i < table->rows->len; i++) {
        const UnwindRow *row = &g_array_index(table->rows, UnwindRow, i);
        if (row->rule && row->offset >= start && row->offset - start < size)
            return true;
    }
    return false;
}

/* Of a row's key, which has 33 bits: one function's end comes before the next one's start at the same place. */
enum { DIGIT_BITS = 11, DIGITS = 3 };

static unsigned digit_of(UnwindRow row, unsigned place)
{
    return ((uint64_t)row.offset << 1 | (row.rule != 0)) >> place * DIGIT_BITS & ((1 << DIGIT_BITS) - 1);
}

/* Stacks are cut short until their table is ready, and sorting by comparison takes longer than all the rest of it. */
static void radix_sort(GArray *array)
{
    UnwindRow *rows = (UnwindRow *)array->data;
    g_autofree UnwindRow *sorted = g_new(UnwindRow, array->len);
    for (unsigned place = 0; place < DIGITS; place++) {
        guint starts[(1 << DIGIT_BITS) + 1] = {0};
        for (guint i = 0; i < array->len; i++)
            starts[digit_of(rows[i], place) + 1]++;
        for (size_t digit = 1; digit < G_N_ELEMENTS(starts); digit++)
            starts[digit] += starts[digit - 1];
        for (guint i = 0; i < array->len; i++)
            sorted[starts[digit_of(rows[i], place)]++] = rows[i];
        memcpy(rows, sorted, array->len * sizeof *rows);
    }
}

void unwind_table_finish(UnwindTable *table)
{
    radix_sort(table->rows);
    UnwindRow *rows = (UnwindRow *)table->rows->data;
    guint kept = 0;
    for (guint i = 0; i < table->rows->len; i++) {
        uint32_t length = i + 1 < table->rows->len ? rows[i + 1].offset - rows[i].offset : UINT32_MAX;
        bool adds_nothing =
            kept && (rows[i].rule == rows[kept - 1].rule || (!rows[i].rule && length < FUNCTION_ALIGNMENT));
        if (length && !adds_nothing)
            rows[kept++] = rows[i];
    }
    g_array_set_size(table->rows, kept);
}
