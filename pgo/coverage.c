#include "pgo/coverage.h"

#include <stdlib.h>

#include "base/bisect.h"
#include "pgo/model.h"

/* A timer sample says that time passed near an address, not how often one instruction ran: interrupts land after
 * slow instructions and seldom on quick ones. So its time is spread over the bytes around it. */
enum { POINT_BYTES_BEFORE = 16, POINT_BYTES_AFTER = 16 };

/* Where a range begins or ends. */
typedef struct {
    uint64_t address, count;
    bool opens;
} Edge;

/* The part of a sorted list of rows that has not been used yet. */
typedef struct {
    const CountRow *rows;
    size_t length;
} Rows;

static Rows rows_take_below(Rows *rest, uint64_t end)
{
    Rows taken = {rest->rows, 0};
    while (taken.length < rest->length && rest->rows[taken.length].from < end)
        taken.length++;
    if (taken.length) {
        rest->rows += taken.length;
        rest->length -= taken.length;
    }
    return taken;
}

static uint64_t range_end(const CountRow *range)
{
    return saturating_add(range->to, MAX(range->to_length, 1));
}

static uint64_t range_ns(const CountRow *range)
{
    return saturating_multiply(range->count, range->to < range->from ? 1 : range_end(range) - range->from);
}

static void tally(uint64_t *sum, uint64_t ns)
{
    *sum = saturating_add(*sum, ns);
}

static void drop_rows(Rows ranges, Rows points, uint64_t *dropped_ns)
{
    for (size_t i = 0; i < ranges.length; i++)
        tally(dropped_ns, range_ns(&ranges.rows[i]));
    for (size_t i = 0; i < points.length; i++)
        tally(dropped_ns, points.rows[i].count);
}

static void add_edges(GArray *edges, uint64_t begin, uint64_t end, uint64_t count)
{
    Edge pair[] = {{begin, count, true}, {end, count, false}};
    g_array_append_vals(edges, pair, 2);
}

static int compare_edges(const void *a, const void *b)
{
    return COMPARE(((const Edge *)a)->address, ((const Edge *)b)->address);
}

/* Appends the sum of the overlapping ranges in edges, and empties edges. */
static void flatten(GArray *edges, GArray *stretches)
{
    g_array_sort(edges, compare_edges);
    unsigned __int128 level = 0;
    uint64_t since = 0;
    EACH_ITEM (const Edge, edge, edges) {
        if (level && edge->address > since) {
            Stretch stretch = {since, edge->address, (uint64_t)MIN(level, UINT64_MAX)};
            g_array_append_val(stretches, stretch);
        }
        since = edge->address;
        level = edge->opens ? level + edge->count : level - edge->count;
    }
    g_array_set_size(edges, 0);
}

static CoverageSum sum_stretches(const GArray *stretches, uint64_t begin, uint64_t end)
{
    const Stretch *all = (const Stretch *)stretches->data;
    guint low = BISECT(Stretch, stretches, end, begin);
    CoverageSum sum = {0};
    for (guint i = low; i < stretches->len && all[i].begin < end; i++) {
        sum.peak = MAX(sum.peak, all[i].count);
        tally(&sum.total, saturating_multiply(all[i].count, MIN(end, all[i].end) - MAX(begin, all[i].begin)));
    }
    return sum;
}

CoverageSum coverage_sum(const Coverage *coverage, uint64_t begin, uint64_t end)
{
    return sum_stretches(coverage->stretches, begin, end);
}

/* Returns the time of the ranges that it added. */
static uint64_t add_ranges(GArray *edges, const SymPiece *piece, Rows ranges, ProfileUsage *usage)
{
    uint64_t used_ns = 0;
    for (size_t i = 0; i < ranges.length; i++) {
        const CountRow *range = &ranges.rows[i];
        if (range->to < range->from || range->to >= piece->end) {
            /* Its length means nothing, so it is counted as one byte. */
            tally(&usage->dropped_ns[PROFILE_DROP_BAD_RANGE], range->count);
            continue;
        }
        add_edges(edges, range->from, MIN(range_end(range), piece->end), range->count);
        tally(&used_ns, range_ns(range));
    }
    tally(&usage->range_ns, used_ns);
    return used_ns;
}

static void spread_point(GArray *edges, CoveredPiece *covered, const CountRow *point)
{
    const SymPiece *piece = &covered->piece;
    uint64_t begin = point->from - MIN(point->from - piece->begin, POINT_BYTES_BEFORE);
    uint64_t end = point->from + MIN(piece->end - point->from, POINT_BYTES_AFTER);
    uint64_t count = MAX(point->count / (end - begin), 1);
    add_edges(edges, begin, end, count);
    if (begin == piece->begin)
        tally(&covered->entries_from_points, count);
}

/* Ranges show a function's shape far better than points do. So points on code that ranges have seen only scale
 * that shape up, and the rest stand for themselves. Either way each kind weighs as much as its CPU time. */
static void add_points(GArray *edges, CoveredPiece *covered, uint64_t ranges_ns, Rows points, ProfileUsage *usage)
{
    g_autoptr(GArray) shape = g_array_new(false, false, sizeof(Stretch));
    flatten(edges, shape);
    uint64_t scaling_ns = 0, least_ns = UINT64_MAX;
    for (size_t i = 0; i < points.length; i++) {
        const CountRow *point = &points.rows[i];
        tally(&usage->point_ns, point->count);
        least_ns = MIN(least_ns, point->count);
        if (sum_stretches(shape, point->from, point->from + 1).peak)
            tally(&scaling_ns, point->count);
        else
            spread_point(edges, covered, point);
    }
    if (ranges_ns) {
        covered->branch_factor = 1 + (double)scaling_ns / (double)ranges_ns;
    } else if (!covered->entries_from_points) {
        /* It ran, so it was entered, if too seldom to be seen. */
        covered->entries_from_points = MAX(least_ns / (covered->piece.end - covered->piece.begin), 1);
    }
    EACH_ITEM (const Stretch, stretch, shape)
        add_edges(edges, stretch->begin, stretch->end, saturating_scale(stretch->count, covered->branch_factor));
}

static void cover_piece(Coverage *coverage, SymPiece piece, Rows ranges, Rows points, ProfileUsage *usage)
{
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(Edge));
    CoveredPiece covered = {.piece = piece, .branch_factor = 1};
    uint64_t ranges_ns = add_ranges(edges, &piece, ranges, usage);
    if (points.length)
        add_points(edges, &covered, ranges_ns, points, usage);
    flatten(edges, coverage->stretches);
    covered.total = coverage_sum(coverage, piece.begin, piece.end).total;
    if (covered.total)
        g_array_append_val(coverage->pieces, covered);
}

bool coverage_can_describe(const SymIndex *index, uint64_t address, ProfileDrop *why)
{
    const SymIndexInfo *info = sym_index_info(index);
    if (info->has_pseudo_probes && info->detail < SYM_DETAIL_LINES)
        return true;
    SymFrame frames[SYM_MAX_FRAMES];
    SymSpan span;
    size_t depth = sym_index_lookup(index, address, frames, &span);
    const SymFrame *outer = depth ? &frames[depth - 1] : NULL;
    if (!outer || !*outer->function || (!*outer->file && !outer->start_line)) {
        *why = PROFILE_DROP_NO_FUNCTION;
        return false;
    }
    *why = PROFILE_DROP_NO_START_LINE;
    /* Functions that the compiler made up have neither a start line nor lines. */
    return outer->start_line || !outer->line || info->has_pseudo_probes;
}

static Coverage *coverage_new_empty(void)
{
    Coverage *coverage = g_new(Coverage, 1);
    coverage->pieces = g_array_new(false, false, sizeof(CoveredPiece));
    coverage->stretches = g_array_new(false, false, sizeof(Stretch));
    return coverage;
}

/* Adds the missing pieces of the functions that are keys of the table. */
static void add_idle_pieces(Coverage *coverage, const SymIndex *index, GHashTable *functions)
{
    g_autoptr(GArray) ran = g_steal_pointer(&coverage->pieces);
    coverage->pieces = g_array_sized_new(false, false, sizeof(CoveredPiece), ran->len);
    guint next = 0;
    for (size_t number = 0, count = sym_index_piece_count(index); number < count; number++) {
        CoveredPiece covered = {.piece = sym_index_piece(index, number), .branch_factor = 1};
        if (next < ran->len && g_array_index(ran, CoveredPiece, next).piece.begin == covered.piece.begin)
            covered = g_array_index(ran, CoveredPiece, next++);
        if (g_hash_table_contains(functions, covered.piece.function))
            g_array_append_val(coverage->pieces, covered);
    }
}

Coverage *coverage_new(Counts *counts, const SymIndex *index, ProfileUsage *usage)
{
    Coverage *coverage = coverage_new_empty();
    Rows ranges, points;
    ranges.rows = counts_rows(counts, COUNT_RANGE, &ranges.length);
    points.rows = counts_rows(counts, COUNT_POINT, &points.length);
    while (ranges.length || points.length) {
        uint64_t address = MIN(ranges.length ? ranges.rows->from : UINT64_MAX, //
                               points.length ? points.rows->from : UINT64_MAX);
        size_t number = 0;
        ProfileDrop why = PROFILE_DROP_NO_FUNCTION;
        if (address == UINT64_MAX) {
            drop_rows(ranges, points, &usage->dropped_ns[why]);
            break;
        }
        bool found = sym_index_find_piece(index, address, &number);
        SymPiece piece = found ? sym_index_piece(index, number) : (SymPiece){0};
        uint64_t end = MAX(piece.end, address + 1);
        Rows own_ranges = rows_take_below(&ranges, end), own_points = rows_take_below(&points, end);
        if (found && coverage_can_describe(index, address, &why))
            cover_piece(coverage, piece, own_ranges, own_points, usage);
        else
            drop_rows(own_ranges, own_points, &usage->dropped_ns[why]);
    }

    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    EACH_ITEM (const CoveredPiece, covered, coverage->pieces)
        g_hash_table_add(functions, (char *)covered->piece.function);
    add_idle_pieces(coverage, index, functions);
    return coverage;
}

Coverage *coverage_new_idle(const SymIndex *index, GHashTable *functions)
{
    Coverage *coverage = coverage_new_empty();
    add_idle_pieces(coverage, index, functions);
    return coverage;
}

void coverage_free(Coverage *coverage)
{
    if (!coverage)
        return;
    g_array_unref(coverage->pieces);
    g_array_unref(coverage->stretches);
    g_free(coverage);
}

static int compare_address_with_piece(const void *address, const void *covered)
{
    const SymPiece *piece = &((const CoveredPiece *)covered)->piece;
    uint64_t value = *(const uint64_t *)address;
    return value < piece->begin ? -1 : value >= piece->end;
}

const CoveredPiece *coverage_piece_at(const Coverage *coverage, uint64_t address)
{
    if (!coverage->pieces->len)
        return NULL;
    return bsearch(&address, coverage->pieces->data, coverage->pieces->len, sizeof(CoveredPiece),
                   compare_address_with_piece);
}
