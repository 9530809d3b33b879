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

/* A table is an object of arrays of equal length. */
static void append(json_t *table, const char *column, json_t *value)
{
    json_array_append_new(json_object_get(table, column), value);
}

static void append_number(json_t *table, const char *column, uint64_t value)
{
    append(table, column, json_integer((json_int_t)value));
}

static void append_text(json_t *table, const char *column, const char *text)
{
    g_autofree char *printable = log_printable(text);
    append(table, column, json_string(printable));
}

static void append_self(const Writer *writer, json_t *table, const uint64_t self[SIDES])
{
    for (int side = 0; side < writer->sides; side++)
        append_number(table, side == SIDE_BASE ? "base_self" : "self", self[side]);
}

static void append_weights(const Writer *writer, json_t *table, const FlatRow *row)
{
    append_self(writer, table, row->self);
    for (int side = 0; side < writer->sides; side++)
        append_number(table, side == SIDE_BASE ? "base_total" : "total", row->total[side]);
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

static json_t *function_table(Writer *writer)
{
    json_t *table = json_pack("{s:[], s:[], s:[], s:[], s:[], s:[], s:[]}", "name", "kind", "binary", "self", "total",
                              "base_self", "base_total");
    for (const GPtrArray *rows = writer->functions->rows; writer->function_count < rows->len;
         writer->function_count++) {
        const FlatRow *row = rows->pdata[writer->function_count];
        if (!is_kept(writer, row->total))
            break;
        const char *slash = strrchr(row->place->path, '/');
        append_text(table, "name", row->line->function);
        append_text(table, "kind", row->kind);
        append_text(table, "binary", slash ? slash + 1 : row->place->path);
        append_weights(writer, table, row);
    }
    return table;
}

static void append_call(const Writer *writer, json_t *table, uint32_t function, const Call *call)
{
    append_number(table, "depth", call->depth);
    append_number(table, "function", function);
    append_number(table, "inlined", call->is_inlined);
    append_self(writer, table, call->self);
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

static json_t *call_table(const Writer *writer, const GArray *calls)
{
    json_t *table = json_pack("{s:[], s:[], s:[], s:[], s:[]}", "depth", "function", "inlined", "self", "base_self");
    for (guint i = TREE_ROOT; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        if (i != TREE_ROOT) {
            if (!is_kept(writer, call->total))
                continue;
            append_call(writer, table, flat_find(writer->functions, call->place, call->line)->rank, call);
        }
        Call smaller = smaller_callees(writer, calls, i);
        if (smaller.self[SIDE_SELECTED] || smaller.self[SIDE_BASE])
            append_call(writer, table, writer->function_count, &smaller);
    }
    return table;
}

static int compare_self(gconstpointer a, gconstpointer b, gpointer lines)
{
    return compare_falling(&(double){flat_share(lines, (*(FlatRow *const *)a)->self)},
                           &(double){flat_share(lines, (*(FlatRow *const *)b)->self)});
}

/* The hottest lines, in no order. */
static json_t *line_table(const Writer *writer, const NamedStacks *stacks)
{
    json_t *table = json_pack("{s:[], s:[], s:[], s:[], s:[], s:[], s:[]}", "function", "file", "line", "self", "total",
                              "base_self", "base_total");
    g_auto(Flat) lines = flat_of(stacks, FLAT_LINES);
    g_autoptr(GPtrArray) by_self = g_ptr_array_new();
    g_ptr_array_extend(by_self, lines.rows, NULL, NULL);
    g_ptr_array_sort_with_data(by_self, compare_self, &lines);
    guint count = 0;
    for (guint i = 0; i < by_self->len && count < MAX_LINES; i++) {
        /* The two orders take turns, so that the hottest by either measure are there. */
        const FlatRow *turns[] = {by_self->pdata[i], lines.rows->pdata[i]};
        for (size_t turn = 0; turn < G_N_ELEMENTS(turns); turn++) {
            const FlatRow *row = turns[turn];
            if (!row->line->line || !is_kept(writer, row->total) || !g_hash_table_remove(lines.set, row))
                continue;
            append_number(table, "function", flat_find(writer->functions, row->place, row->line)->rank);
            append_text(table, "file", row->line->file);
            append_number(table, "line", row->line->line);
            append_weights(writer, table, row);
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
    g_autoptr(json_t) tree = json_pack("{s:s, s:b, s:b, s:I, s:I, s:o}", "event", stacks->event, "is_time",
                                       stacks->is_time, "has_base", has_base, "start", (json_int_t)stacks->start_s,
                                       "end", (json_int_t)stacks->end_s, "functions", function_table(&writer));
    json_object_set_new(tree, "calls", call_table(&writer, calls.calls));
    json_object_set_new(tree, "lines", line_table(&writer, stacks));
    char *text = json_dumps(tree, JSON_COMPACT);
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(text, strlen(text), free, text);
    return g_bytes_get_size(bytes) <= STACKS_MAX_OUTPUT_BYTES ? g_steal_pointer(&bytes) : NULL;
}
