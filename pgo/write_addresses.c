/* The formats that hold one exact build's addresses: BOLT's two, and llvm-profgen's unsymbolized profile. */
#include <inttypes.h>
#include <string.h>

#include "pgo/writers.h"

typedef struct {
    const CountRow *rows;
    size_t length;
} Rows;

static Rows rows_of(Counts *counts, CountKind kind)
{
    Rows result;
    result.rows = counts_rows(counts, kind, &result.length);
    return result;
}

static uint64_t largest_count(Rows rows)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < rows.length; i++)
        largest = MAX(largest, rows.rows[i].count);
    return largest;
}

static void print_bolt_rows(GString *out, Rows rows, char letter, const char *end, double factor)
{
    for (size_t i = 0; i < rows.length; i++) {
        const CountRow *row = &rows.rows[i];
        g_string_append_printf(out, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "%s\n", letter, row->from, row->to,
                               saturating_scale(row->count, factor), end);
    }
}

GBytes *write_bolt(Counts *counts, G_GNUC_UNUSED const SymIndex *index, GError **error)
{
    Rows branches = rows_of(counts, COUNT_BRANCH), ranges = rows_of(counts, COUNT_RANGE);
    if (!branches.length) {
        error_set(error, ANNEAL_ERROR_INVALID, "use the format bolt-samples, with llvm-bolt's -data",
                  "the samples have no branch records, which BOLT's pre-aggregated format needs");
        return NULL;
    }
    double factor = writer_scale_for(MAX(largest_count(branches), largest_count(ranges)));
    GString *out = g_string_new(NULL);
    print_bolt_rows(out, branches, 'B', " 0", factor); /* the last field counts mispredictions */
    print_bolt_rows(out, ranges, 'F', "", factor);
    return g_string_free_to_bytes(out);
}

GBytes *write_bolt_samples(Counts *counts, const SymIndex *index, GError **error)
{
    Rows points = rows_of(counts, COUNT_POINT);
    double factor = writer_scale_for(largest_count(points));
    g_autoptr(GString) out = g_string_new("no_lbr cpu-clock:\n");
    size_t header_length = out->len;
    for (size_t i = 0; index && i < points.length; i++) {
        size_t number = 0;
        if (!sym_index_find_symbol(index, points.rows[i].from, &number))
            continue;
        SymSymbol symbol = sym_index_symbol(index, number);
        /* BOLT adds "/1" to the name of a local symbol, and passes over a name that it does not have. */
        for (int is_local = 0; is_local <= 1 && !strpbrk(symbol.name, " \r\n"); is_local++) {
            g_string_append_printf(out, "1 %s%s %" PRIx64 " %" PRIu64 "\n", symbol.name, is_local ? "/1" : "",
                                   points.rows[i].from - symbol.begin, saturating_scale(points.rows[i].count, factor));
        }
    }
    if (out->len == header_length) {
        error_set(error, ANNEAL_ERROR_INVALID,
                  points.length ? "supply the binary with its symbol table" : "use the format bolt",
                  points.length ? "no sample fell in a symbol" : "all the samples have branch records");
        return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}

static void print_counted_rows(GString *out, Rows rows, const char *separator)
{
    g_string_append_printf(out, "%zu\n", rows.length);
    for (size_t i = 0; i < rows.length; i++) {
        const CountRow *row = &rows.rows[i];
        g_string_append_printf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", row->from, separator, row->to,
                               row->count);
    }
}

/* The format has no place for points. When they are all there is, each is written as a range of one instruction. */
GBytes *write_counts(Counts *counts, G_GNUC_UNUSED const SymIndex *index, G_GNUC_UNUSED GError **error)
{
    Rows ranges = rows_of(counts, COUNT_RANGE);
    GString *out = g_string_new(NULL);
    print_counted_rows(out, ranges.length ? ranges : rows_of(counts, COUNT_POINT), "-");
    print_counted_rows(out, rows_of(counts, COUNT_BRANCH), "->");
    return g_string_free_to_bytes(out);
}
