#include "symbolizer/code_unit.h"

#include <stdlib.h>
#include <string.h>

static GArray *numbered_array(size_t item_size)
{
    return g_array_set_size(g_array_new(FALSE, TRUE, item_size), 1);
}

CodeUnit *code_unit_new(void)
{
    CodeUnit *unit = g_new0(CodeUnit, 1);
    unit->files = numbered_array(sizeof(CodeFile));
    unit->functions = numbered_array(sizeof(CodeFunction));
    unit->scopes = numbered_array(sizeof(CodeScope));
    unit->rows = g_array_new(FALSE, FALSE, sizeof(CodeRow));
    unit->coverage = intervals_new();
    unit->pieces = intervals_new();
    unit->scope_ranges = intervals_new();
    unit->sequences = intervals_new();
    return unit;
}

void code_unit_free(CodeUnit *unit)
{
    if (!unit)
        return;
    for (guint i = 0; i < unit->files->len; i++)
        g_free(g_array_index(unit->files, CodeFile, i).path);
    GArray *arrays[] = {unit->files,    unit->functions, unit->scopes,       unit->rows,
                        unit->coverage, unit->pieces,    unit->scope_ranges, unit->sequences};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_array_unref);
    g_free(unit->split_path);
    g_free(unit);
}

uint32_t code_unit_take_file(CodeUnit *unit, char *path)
{
    CodeFile file = {.path = path};
    return g_array_append_val(unit->files, file)->len - 1;
}

uint32_t code_unit_add_function(CodeUnit *unit, CodeFunction function)
{
    return g_array_append_val(unit->functions, function)->len - 1;
}

uint32_t code_unit_add_scope(CodeUnit *unit, CodeScope scope)
{
    scope.root = scope.parent ? g_array_index(unit->scopes, CodeScope, scope.parent).root : unit->scopes->len;
    return g_array_append_val(unit->scopes, scope)->len - 1;
}

void code_unit_add_scope_range(CodeUnit *unit, uint32_t scope, uint64_t begin, uint64_t end)
{
    uint64_t root = g_array_index(unit->scopes, CodeScope, scope).root;
    intervals_add(unit->scope_ranges, (Interval){begin, end, .rank = root << 32 | ~scope, .value = scope});
}

static CodeRow *last_row(GArray *rows)
{
    return &g_array_index(rows, CodeRow, rows->len - 1);
}

/* Of the rows at one address, the last describes the instruction. Rows before `first` are left alone. */
static void put_row(GArray *rows, size_t first, CodeRow row)
{
    if (rows->len > first && last_row(rows)->address == row.address)
        *last_row(rows) = row;
    else
        g_array_append_val(rows, row);
}

void code_unit_add_line(CodeUnit *unit, uint64_t address, CodePlace place)
{
    if (unit->rows->len > unit->sequence_start && address < last_row(unit->rows)->address)
        code_unit_end_sequence(unit, last_row(unit->rows)->address);
    unit->has_discriminators |= place.discriminator != 0;
    put_row(unit->rows, unit->sequence_start, (CodeRow){.address = address, .place = place});
}

void code_unit_end_sequence(CodeUnit *unit, uint64_t address)
{
    uint32_t first = unit->sequence_start, count = unit->rows->len - first;
    if (count == 0)
        return;
    uint64_t begin = g_array_index(unit->rows, CodeRow, first).address;
    intervals_add(unit->sequences, (Interval){begin, address, .rank = first, .value = first, .extra = count});
    unit->sequence_start = unit->rows->len;
}

size_t code_rows_up_to(const CodeRow *rows, size_t count, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (rows[middle].address <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Adds scopes to lines that arrive in address order. */
typedef struct {
    GArray *rows;
    const GArray *scope_ranges;
    size_t next_edge; /* range N begins at edge 2N and ends at edge 2N + 1 */
    CodeRow current;
} Joiner;

static void join_line(Joiner *joiner, uint64_t address, CodePlace place)
{
    for (; joiner->next_edge < 2 * (size_t)joiner->scope_ranges->len; joiner->next_edge++) {
        const Interval *range = intervals_at(joiner->scope_ranges, joiner->next_edge / 2);
        bool is_end = joiner->next_edge % 2;
        joiner->current.address = is_end ? range->end : range->begin;
        if (joiner->current.address > address)
            break;
        joiner->current.scope = is_end ? 0 : range->value;
        if (joiner->current.address < address)
            put_row(joiner->rows, 0, joiner->current);
    }
    joiner->current.address = address;
    joiner->current.place = place;
    put_row(joiner->rows, 0, joiner->current);
}

static void join_sequence(Joiner *joiner, const Interval *part, const CodeRow *lines, size_t count)
{
    for (size_t i = code_rows_up_to(lines, count, part->begin) - 1; i < count && lines[i].address < part->end; i++)
        join_line(joiner, MAX(lines[i].address, part->begin), lines[i].place);
    join_line(joiner, part->end, (CodePlace){0});
}

CodeUnit *code_unit_finish(CodeUnit *unit, bool was_read_whole)
{
    if (!was_read_whole) {
        code_unit_free(unit);
        unit = code_unit_new();
        unit->is_damaged = true;
    }
    g_autoptr(GArray) lines = g_steal_pointer(&unit->rows);
    g_autoptr(GArray) sequences = g_steal_pointer(&unit->sequences);
    g_autoptr(GArray) scope_ranges = g_steal_pointer(&unit->scope_ranges);
    intervals_flatten(sequences);
    intervals_flatten(scope_ranges);
    if (unit->coverage->len == 0)
        g_array_append_vals(unit->coverage, sequences->data, sequences->len);

    unit->rows = g_array_sized_new(FALSE, FALSE, sizeof(CodeRow), lines->len + sequences->len + 1);
    Joiner joiner = {.rows = unit->rows, .scope_ranges = scope_ranges};
    for (guint i = 0; i < sequences->len; i++) {
        const Interval *part = intervals_at(sequences, i);
        join_sequence(&joiner, part, &g_array_index(lines, CodeRow, part->value), part->extra);
    }
    join_line(&joiner, UINT64_MAX, (CodePlace){0});
    return unit;
}

CodeUnit **code_units_extend(GPtrArray *units, size_t count)
{
    guint first = units->len;
    g_ptr_array_set_size(units, (gint)(first + count));
    return count ? (CodeUnit **)units->pdata + first : NULL;
}

void code_unit_set_producer(CodeUnit *unit, const char *producer)
{
    /* rustc also calls itself clang, so it comes first. */
    static const struct {
        const char *mark;
        SymCompiler compiler;
    } marks[] = {
        {"rustc version 1.", SYM_COMPILER_RUST},
        {"clang version ", SYM_COMPILER_CLANG},
        {"Go cmd/compile go1.", SYM_COMPILER_GO},
        {"GNU ", SYM_COMPILER_GCC},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *found = strstr(producer, marks[i].mark);
        if (!found)
            continue;
        const char *release = found + strlen(marks[i].mark);
        /* GCC names the language first: "GNU C++17 12.2.0". */
        if (marks[i].compiler == SYM_COMPILER_GCC)
            release += strcspn(release, " ");
        unit->compiler = marks[i].compiler;
        unit->compiler_major = (uint32_t)strtoul(release, NULL, 10);
        return;
    }
}
