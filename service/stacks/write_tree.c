/* The call tree, its functions and its hot lines as JSON columns, for the web pages. docs/stacks.md has the members. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "service/stacks/calls.h"
#include "service/stacks/flat.h"

/* What a browser takes in with ease. */
enum { MAX_CALLS = 250000, MAX_LINES = 20000 };

typedef struct {
    const Flat *functions;
    int sides;
    double floor;         /* a flat_share at or below it is left out */
    guint function_count; /* of those above it; the next number stands for all calls that are left out */
} Writer;

typedef enum {
    NAME,
    KIND,
    BINARY,
    FILE_NAME,
    LINE,
    DEPTH,
    FUNCTION,
    INLINED,
    SELF,
    BASE_SELF,
    TOTAL,
    BASE_TOTAL,
    COLUMNS
} Column;
G_STATIC_ASSERT(SELF + SIDE_BASE == BASE_SELF && TOTAL + SIDE_BASE == BASE_TOTAL);

/* Each column's values as JSON, with commas after them. A million values as jansson's objects would double the time. */
typedef struct {
    GString *columns[COLUMNS];
} Table;

static Table table_with(const Column *columns, size_t count)
{
    Table table = {0};
    for (size_t i = 0; i < count; i++)
        table.columns[columns[i]] = g_string_new(NULL);
    return table;
}

#define TABLE_WITH(...) table_with((Column[]){__VA_ARGS__}, G_N_ELEMENTS(((Column[]){__VA_ARGS__})))

/* Appends it as a member, and frees it. */
static void table_finish(Table table, const char *name, GString *out)
{
    static const char *const names[COLUMNS] = {"name",     "kind",    "binary", "file",      "line",  "depth",
                                               "function", "inlined", "self",   "base_self", "total", "base_total"};
    g_string_append_printf(out, ",\"%s\":{", name);
    for (Column column = 0; column < COLUMNS; column++) {
        GString *values = table.columns[column];
        if (!values)
            continue;
        g_string_append_printf(out, "\"%s\":[", names[column]);
        g_string_append(g_string_append_len(out, values->str, values->len ? (gssize)values->len - 1 : 0), "],");
        g_string_free(values, TRUE);
    }
    out->str[out->len - 1] = '}';
}

static void append_number(Table *table, Column column, uint64_t value)
{
    char digits[24], *first = digits + sizeof digits;
    *--first = ',';
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    g_string_append_len(table->columns[column], first, digits + sizeof digits - first);
}

static void append_text(Table *table, Column column, const char *text)
{
    g_autofree char *printable = log_printable(text);
    g_autoptr(json_t) string = json_string(printable);
    g_autofree char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    g_string_append_c(g_string_append(table->columns[column], quoted), ',');
}

static void append_weight(const Writer *writer, Table *table, Column column, const uint64_t weight[SIDES])
{
    for (int side = 0; side < writer->sides; side++)
        append_number(table, column + side, weight[side]);
}

static void append_weights(const Writer *writer, Table *table, const FlatRow *row)
{
    append_weight(writer, table, SELF, row->self);
    append_weight(writer, table, TOTAL, row->total);
}

static int compare_falling(const void *a, const void *b)
{
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static double find_floor(const Flat *functions, const GArray *calls)
{
    if (calls->len <= MAX_CALLS)
        return 0;
    g_autofree double *shares = g_new(double, calls->len);
    for (guint i = 0; i < calls->len; i++)
        shares[i] = flat_share(functions, g_array_index(calls, Call, i).total);
    qsort(shares, calls->len, sizeof *shares, compare_falling);
    return shares[MAX_CALLS];
}

static bool is_kept(const Writer *writer, const uint64_t total[SIDES])
{
    return flat_share(writer->functions, total) > writer->floor;
}

static Table function_table(Writer *writer)
{
    Table table = TABLE_WITH(NAME, KIND, BINARY, SELF, BASE_SELF, TOTAL, BASE_TOTAL);
    for (const GPtrArray *rows = writer->functions->rows; writer->function_count < rows->len;
         writer->function_count++) {
        const FlatRow *row = rows->pdata[writer->function_count];
        if (!is_kept(writer, row->total))
            break;
        const char *slash = strrchr(row->place->path, '/');
        append_text(&table, NAME, row->line->function);
        append_text(&table, KIND, row->kind);
        append_text(&table, BINARY, slash ? slash + 1 : row->place->path);
        append_weights(writer, &table, row);
    }
    return table;
}

static void append_call(const Writer *writer, Table *table, uint32_t function, const Call *call)
{
    append_number(table, DEPTH, call->depth);
    append_number(table, FUNCTION, function);
    append_number(table, INLINED, call->is_inlined);
    append_weight(writer, table, SELF, call->self);
}

/* One call that stands for the callees of calls[caller] which are left out. */
static Call smaller_callees(const Writer *writer, const GArray *calls, guint caller)
{
    Call smaller = {.depth = g_array_index(calls, Call, caller).depth + 1};
    guint end = caller + g_array_index(calls, Call, caller).size;
    for (guint i = caller + 1; i < end; i += g_array_index(calls, Call, i).size) {
        const Call *callee = &g_array_index(calls, Call, i);
        for (Side side = 0; side < SIDES && !is_kept(writer, callee->total); side++)
            weight_add(&smaller.self[side], callee->total[side]);
    }
    return smaller;
}

static Table call_table(const Writer *writer, const GArray *calls)
{
    Table table = TABLE_WITH(DEPTH, FUNCTION, INLINED, SELF, BASE_SELF);
    for (guint i = TREE_ROOT; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        if (i != TREE_ROOT) {
            if (!is_kept(writer, call->total))
                continue;
            append_call(writer, &table, flat_find(writer->functions, call->place, call->line)->rank, call);
        }
        Call smaller = smaller_callees(writer, calls, i);
        if (smaller.self[SIDE_SELECTED] || smaller.self[SIDE_BASE])
            append_call(writer, &table, writer->function_count, &smaller);
    }
    return table;
}

static int compare_self(gconstpointer a, gconstpointer b, gpointer lines)
{
    return compare_falling(&(double){flat_share(lines, (*(FlatRow *const *)a)->self)},
                           &(double){flat_share(lines, (*(FlatRow *const *)b)->self)});
}

static bool has_lines(const NamedStacks *stacks)
{
    for (size_t i = 0; i < stacks->place_count; i++)
        for (uint32_t line = 0; line < stacks->places[i].line_count; line++)
            if (stacks->places[i].lines[line].line)
                return true;
    return false;
}

/* The hottest lines, in no order. */
static Table line_table(const Writer *writer, const NamedStacks *stacks)
{
    Table table = TABLE_WITH(FUNCTION, FILE_NAME, LINE, SELF, BASE_SELF, TOTAL, BASE_TOTAL);
    if (!has_lines(stacks))
        return table;
    g_auto(Flat) lines = flat_of(stacks, FLAT_LINES);
    g_autoptr(GPtrArray) by_self = g_ptr_array_new();
    g_ptr_array_extend(by_self, lines.rows, NULL, NULL);
    g_ptr_array_sort_with_data(by_self, compare_self, &lines);
    g_autofree bool *is_listed = g_new0(bool, lines.rows->len);
    guint count = 0;
    for (guint i = 0; i < by_self->len && count < MAX_LINES; i++) {
        /* The two orders take turns, so that the hottest by either measure are there. */
        const FlatRow *turns[] = {by_self->pdata[i], lines.rows->pdata[i]};
        for (size_t turn = 0; turn < G_N_ELEMENTS(turns); turn++) {
            const FlatRow *row = turns[turn];
            if (!row->line->line || !is_kept(writer, row->total) || is_listed[row->rank])
                continue;
            is_listed[row->rank] = true;
            append_number(&table, FUNCTION, flat_find(writer->functions, row->place, row->line)->rank);
            append_text(&table, FILE_NAME, row->line->file);
            append_number(&table, LINE, row->line->line);
            append_weights(writer, &table, row);
            count++;
        }
    }
    return table;
}

GBytes *write_tree(const NamedStacks *stacks)
{
    g_auto(Calls) calls = calls_of(stacks);
    g_auto(Flat) functions = flat_of(stacks, FLAT_FUNCTIONS);
    bool has_base = stacks->descriptions[SIDE_BASE] != NULL;
    Writer writer = {&functions, has_base ? SIDES : 1, .floor = find_floor(&functions, calls.calls)};
    g_autoptr(json_t) about =
        json_pack("{s:s, s:b, s:b}", "event", stacks->event, "is_time", stacks->is_time, "has_base", has_base);
    g_autofree char *members = json_dumps(about, JSON_COMPACT | JSON_EMBED);
    g_autoptr(GString) out = g_string_append(g_string_new("{"), members);
    table_finish(function_table(&writer), "functions", out);
    table_finish(call_table(&writer, calls.calls), "calls", out);
    table_finish(line_table(&writer, stacks), "lines", out);
    g_string_append(out, "}\n");
    return out->len <= STACKS_MAX_OUTPUT_BYTES ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
}
