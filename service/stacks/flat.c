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

/* Two builds of one source are often made in different directories. */
static const char *file_name(const PlaceLine *line)
{
    const char *slash = strrchr(line->file, '/');
    return slash ? slash + 1 : line->file;
}

static gboolean is_same_line(gconstpointer first, gconstpointer second)
{
    const FlatRow *a = first, *b = second;
    return a->line->line == b->line->line && is_same_function(a, b) &&
           strcmp(file_name(a->line), file_name(b->line)) == 0;
}

FlatRow *flat_find(const Flat *flat, const Place *place, const PlaceLine *line)
{
    return flat->line_rows->pdata[flat->first_rows[place - flat->places] + (line - place->lines)];
}

double flat_share(const Flat *flat, const uint64_t weight[SIDES])
{
    double share = 0;
    for (Side side = 0; side < SIDES; side++)
        share += flat->total[side] ? (double)weight[side] / (double)flat->total[side] : 0;
    return share;
}

static void add_rows(Flat *flat, const NamedStacks *stacks, FlatUnit unit)
{
    g_autoptr(GHashTable) set = unit == FLAT_LINES ? g_hash_table_new(hash_line, is_same_line)
                                                   : g_hash_table_new(hash_function, is_same_function);
    for (size_t i = 0; i < stacks->place_count; i++) {
        const Place *place = &stacks->places[i];
        flat->first_rows[i] = flat->line_rows->len;
        for (const PlaceLine *line = place->lines; line < place->lines + place->line_count; line++) {
            const FlatRow wanted = {.kind = place_kind_name(place), .line = line, .place = place};
            FlatRow *row = g_hash_table_lookup(set, &wanted);
            if (!row) {
                row = g_memdup2(&wanted, sizeof wanted);
                g_hash_table_add(set, row);
                g_ptr_array_add(flat->rows, row);
            }
            g_ptr_array_add(flat->line_rows, row);
        }
    }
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
    g_autofree Link *links = link_nodes(stacks->tree);
    memcpy(flat->total, links[TREE_ROOT].total, sizeof flat->total);
    for (uint32_t at = TREE_ROOT; at != TREE_ROOT || links[at].unvisited_child;) {
        uint32_t child = links[at].unvisited_child;
        const TreeNode *node = tree_node(stacks->tree, child ? child : at);
        FlatRow **rows = (FlatRow **)flat->line_rows->pdata + flat->first_rows[node->label];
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

static int compare_rows(gconstpointer first, gconstpointer second)
{
    const FlatRow *a = *(FlatRow *const *)first, *b = *(FlatRow *const *)second;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    int order = strcmp(a->line->function, b->line->function);
    return order ? order : (a->line->line > b->line->line) - (a->line->line < b->line->line);
}

Flat flat_of(const NamedStacks *stacks, FlatUnit unit)
{
    Flat flat = {g_ptr_array_new_with_free_func(g_free), .places = stacks->places, .line_rows = g_ptr_array_new(),
                 .first_rows = g_new(uint32_t, stacks->place_count)};
    add_rows(&flat, stacks, unit);
    sum_weights(&flat, stacks);
    for (guint i = 0; i < flat.rows->len; i++) {
        FlatRow *row = flat.rows->pdata[i];
        row->share = flat_share(&flat, row->total);
    }
    g_ptr_array_sort(flat.rows, compare_rows);
    for (guint i = 0; i < flat.rows->len; i++)
        ((FlatRow *)flat.rows->pdata[i])->rank = i;
    return flat;
}

void flat_clear(Flat *flat)
{
    g_free(flat->first_rows);
    g_ptr_array_unref(flat->line_rows);
    g_ptr_array_unref(flat->rows);
}
