#include "wire/counts.h"

/* Rows that arrive in order are appended to sorted. The others are summed in unsorted until someone reads. */
typedef struct {
    GArray *sorted;       /* CountRow */
    GHashTable *unsorted; /* a set of CountRow, by their ends; NULL when empty */
} Table;

struct Counts {
    Table tables[COUNT_KINDS];
};

static guint row_hash(gconstpointer key)
{
    const CountRow *row = key;
    return (guint)((row->from * 0x9e3779b97f4a7c15 + row->to) * 0x9e3779b97f4a7c15 >> 32);
}

static int row_compare(gconstpointer left, gconstpointer right)
{
    const CountRow *a = left, *b = right;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from) : (a->to > b->to) - (a->to < b->to);
}

static gboolean row_equal(gconstpointer a, gconstpointer b)
{
    return row_compare(a, b) == 0;
}

static void row_absorb(CountRow *row, const CountRow *other)
{
    if (!g_uint64_checked_add(&row->count, row->count, other->count))
        row->count = UINT64_MAX;
    row->to_length = MAX(row->to_length, other->to_length);
}

static uint64_t weigh(uint64_t count, double weight)
{
    if (weight == 1)
        return count;
    double product = (double)count * weight + 0.5;
    return product >= 0x1p64 ? UINT64_MAX : product >= 1 ? (uint64_t)product : 0;
}

/* Puts rows, none of which the table has, in their places. It works from the end, so each old row moves once. */
static void table_insert_sorted(Table *table, const CountRow *rows, size_t length)
{
    size_t old = table->sorted->len;
    CountRow *own = (CountRow *)g_array_set_size(table->sorted, old + length)->data;
    for (; length > 0; length--) {
        for (; old > 0 && row_compare(&own[old - 1], &rows[length - 1]) > 0; old--)
            own[old - 1 + length] = own[old - 1];
        own[old - 1 + length] = rows[length - 1];
    }
}

static void table_merge_sorted(Table *table, const CountRow *rows, size_t length, double weight)
{
    CountRow *own = (CountRow *)table->sorted->data;
    size_t own_length = table->sorted->len, next_own = 0, new_length = 0;
    g_autofree CountRow *new_rows = g_new(CountRow, length);
    for (size_t i = 0; i < length; i++) {
        CountRow row = rows[i];
        row.count = weigh(row.count, weight);
        while (next_own < own_length && own[next_own].from < row.from)
            next_own++;
        while (next_own < own_length && own[next_own].from == row.from && own[next_own].to < row.to)
            next_own++;
        if (next_own < own_length && own[next_own].from == row.from && own[next_own].to == row.to)
            row_absorb(&own[next_own++], &row);
        else if (row.count)
            new_rows[new_length++] = row;
    }
    table_insert_sorted(table, new_rows, new_length);
}

static void table_settle(Table *table)
{
    if (!table->unsorted)
        return;
    g_autoptr(GArray) rows = g_array_sized_new(FALSE, FALSE, sizeof(CountRow), g_hash_table_size(table->unsorted));
    GHashTableIter iter;
    gpointer row;
    for (g_hash_table_iter_init(&iter, table->unsorted); g_hash_table_iter_next(&iter, &row, NULL);)
        g_array_append_vals(rows, row, 1);
    g_clear_pointer(&table->unsorted, g_hash_table_unref);
    g_array_sort(rows, row_compare);
    table_merge_sorted(table, (const CountRow *)rows->data, rows->len, 1);
}

Counts *counts_new(void)
{
    Counts *counts = g_new0(Counts, 1);
    for (int kind = 0; kind < COUNT_KINDS; kind++)
        counts->tables[kind].sorted = g_array_new(FALSE, FALSE, sizeof(CountRow));
    return counts;
}

void counts_free(Counts *counts)
{
    for (int kind = 0; counts && kind < COUNT_KINDS; kind++) {
        g_array_unref(counts->tables[kind].sorted);
        g_clear_pointer(&counts->tables[kind].unsorted, g_hash_table_unref);
    }
    g_free(counts);
}

void counts_add(Counts *counts, CountKind kind, CountRow row)
{
    Table *table = &counts->tables[kind];
    GArray *sorted = table->sorted;
    if (row.count == 0)
        return;
    if (!table->unsorted) {
        if (sorted->len == 0 || row_compare(&g_array_index(sorted, CountRow, sorted->len - 1), &row) < 0) {
            g_array_append_val(sorted, row);
            return;
        }
        table->unsorted = g_hash_table_new_full(row_hash, row_equal, g_free, NULL);
    }
    CountRow *known = g_hash_table_lookup(table->unsorted, &row);
    if (known)
        row_absorb(known, &row);
    else
        g_hash_table_add(table->unsorted, g_memdup2(&row, sizeof row));
}

CountRow *counts_make_rows(Counts *counts, CountKind kind, size_t length)
{
    return (CountRow *)g_array_set_size(counts->tables[kind].sorted, length)->data;
}

void counts_merge(Counts *counts, Counts *other, double weight)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        size_t length;
        const CountRow *rows = counts_rows(other, kind, &length);
        if (length)
            table_merge_sorted(&counts->tables[kind], rows, length, weight);
    }
}

void counts_scale(Counts *counts, CountKind kind, double weight)
{
    Table *table = &counts->tables[kind];
    table_settle(table);
    g_autoptr(GArray) old = table->sorted;
    table->sorted = g_array_new(FALSE, FALSE, sizeof(CountRow));
    table_merge_sorted(table, (const CountRow *)old->data, old->len, weight);
}

const CountRow *counts_rows(Counts *counts, CountKind kind, size_t *length)
{
    Table *table = &counts->tables[kind];
    table_settle(table);
    *length = table->sorted->len;
    return (const CountRow *)table->sorted->data;
}

double counts_range_bytes(Counts *counts)
{
    size_t length;
    const CountRow *rows = counts_rows(counts, COUNT_RANGE, &length);
    double total = 0;
    for (size_t i = 0; i < length; i++)
        total += (double)rows[i].count * (double)(rows[i].to - rows[i].from + rows[i].to_length);
    return total;
}

bool counts_is_empty(Counts *counts)
{
    for (int kind = 0; kind < COUNT_KINDS; kind++) {
        if (counts->tables[kind].sorted->len || counts->tables[kind].unsorted)
            return false;
    }
    return true;
}
