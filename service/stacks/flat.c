#include "service/stacks/flat.h"

#include <string.h>

const char *place_kind_name(const Place *place)
{
    static const char *const names[] = {
        [PLACE_USER] = "native", [PLACE_KERNEL] = "kernel", [PLACE_UNNAMED] = "unnamed", [PLACE_GROUP] = "group"};
    return place->runtime ? place->runtime : names[place->kind];
}

static guint hash_function(gconstpointer row)
{
    return g_str_hash(((const FlatRow *)row)->line->function);
}

static gboolean is_same_function(gconstpointer first, gconstpointer second)
{
    const FlatRow *a = first, *b = second;
    return strcmp(a->line->function, b->line->function) == 0 && strcmp(a->kind, b->kind) == 0;
}

static guint hash_line(gconstpointer row)
{
    return hash_function(row) * 31 + ((const FlatRow *)row)->line->line;
}

static gboolean is_same_line(gconstpointer first, gconstpointer second)
{
    const FlatRow *a = first, *b = second;
    return a->line->line == b->line->line && is_same_function(a, b) && strcmp(a->line->file, b->line->file) == 0;
}

FlatRow *flat_find(const Flat *flat, const Place *place, const PlaceLine *line)
{
    return g_hash_table_lookup(flat->set, &(FlatRow){.kind = place_kind_name(place), .line = line});
}

double flat_share(const Flat *flat, const uint64_t weight[SIDES])
{
    double share = 0;
    for (Side side = 0; side < SIDES; side++)
        share += flat->total[side] ? (double)weight[side] / (double)flat->total[side] : 0;
    return share;
}

/* The rows of every place's lines, end to end. Fills first_rows with where each place's begin. */
static GPtrArray *add_rows(Flat *flat, const NamedStacks *stacks, uint32_t *first_rows)
{
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < stacks->place_count; i++) {
        const Place *place = &stacks->places[i];
        first_rows[i] = rows->len;
        for (const PlaceLine *line = place->lines; line < place->lines + place->line_count; line++) {
            FlatRow *row = flat_find(flat, place, line);
            if (!row) {
                row = g_memdup2(&(FlatRow){.kind = place_kind_name(place), .line = line, .place = place}, sizeof *row);
                g_hash_table_add(flat->set, row);
                g_ptr_array_add(flat->rows, row);
            }
            g_ptr_array_add(rows, row);
        }
    }
    return rows;
}

/* What a depth-first walk needs to know of a node. TREE_ROOT stands for none. */
typedef struct {
    uint32_t unvisited_child, next_sibling;
    uint64_t total[SIDES];
} Link;

static Link *link_nodes(const Tree *tree)
{
    Link *links = g_new0(Link, tree->nodes->len);
    for (uint32_t i = tree->nodes->len - 1; i > TREE_ROOT; i--) {
        const TreeNode *node = tree_node(tree, i);
        links[i].next_sibling = links[node->parent].unvisited_child;
        links[node->parent].unvisited_child = i;
        for (Side side = 0; side < SIDES; side++) {
            weight_add(&links[i].total[side], node->weight[side]);
            weight_add(&links[node->parent].total[side], links[i].total[side]);
        }
    }
    return links;
}

static void enter(FlatRow **rows, uint32_t count, const TreeNode *node, const Link *link)
{
    for (Side side = 0; side < SIDES; side++)
        weight_add(&rows[0]->self[side], node->weight[side]);
    for (uint32_t i = 0; i < count; i++)
        if (rows[i]->open_calls++ == 0)
            for (Side side = 0; side < SIDES; side++)
                weight_add(&rows[i]->total[side], link->total[side]);
}

static void sum_weights(Flat *flat, const NamedStacks *stacks)
{
    g_autofree uint32_t *first_rows = g_new(uint32_t, stacks->place_count);
    g_autoptr(GPtrArray) all_rows = add_rows(flat, stacks, first_rows);
    g_autofree Link *links = link_nodes(stacks->tree);
    memcpy(flat->total, links[TREE_ROOT].total, sizeof flat->total);
    for (uint32_t at = TREE_ROOT; at != TREE_ROOT || links[at].unvisited_child;) {
        uint32_t child = links[at].unvisited_child;
        const TreeNode *node = tree_node(stacks->tree, child ? child : at);
        FlatRow **rows = (FlatRow **)all_rows->pdata + first_rows[node->label];
        uint32_t count = stacks->places[node->label].line_count;
        if (child) {
            links[at].unvisited_child = links[child].next_sibling;
            enter(rows, count, node, &links[child]);
        } else {
            for (uint32_t i = 0; i < count; i++)
                rows[i]->open_calls--;
        }
        at = child ? child : node->parent;
    }
}

static int compare_rows(gconstpointer first, gconstpointer second, gpointer flat)
{
    const FlatRow *a = *(FlatRow *const *)first, *b = *(FlatRow *const *)second;
    double share_a = flat_share(flat, a->total), share_b = flat_share(flat, b->total);
    if (share_a != share_b)
        return share_a > share_b ? -1 : 1;
    int order = strcmp(a->line->function, b->line->function);
    return order ? order : (a->line->line > b->line->line) - (a->line->line < b->line->line);
}

Flat flat_of(const NamedStacks *stacks, FlatUnit unit)
{
    Flat flat = {.rows = g_ptr_array_new_with_free_func(g_free),
                 .set = unit == FLAT_LINES ? g_hash_table_new(hash_line, is_same_line)
                                           : g_hash_table_new(hash_function, is_same_function)};
    sum_weights(&flat, stacks);
    g_ptr_array_sort_with_data(flat.rows, compare_rows, &flat);
    for (guint i = 0; i < flat.rows->len; i++)
        ((FlatRow *)flat.rows->pdata[i])->rank = i;
    return flat;
}

void flat_clear(Flat *flat)
{
    g_hash_table_unref(flat->set);
    g_ptr_array_unref(flat->rows);
}
