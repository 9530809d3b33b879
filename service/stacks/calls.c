#include "service/stacks/calls.h"

#include <string.h>

#include "base/log.h"

typedef struct {
    Tree tree;           /* its labels index names */
    GArray *calls;       /* Call, one for each of the tree's nodes */
    GPtrArray *names;    /* printable */
    GHashTable *numbers; /* a function, as its place spells it, to its label */
} Merger;

static uint32_t label_of(Merger *merger, const char *function)
{
    gpointer number;
    if (!g_hash_table_lookup_extended(merger->numbers, function, NULL, &number)) {
        number = GUINT_TO_POINTER(merger->names->len);
        g_hash_table_insert(merger->numbers, (char *)function, number);
        g_ptr_array_add(merger->names, log_printable(function));
    }
    return GPOINTER_TO_UINT(number);
}

static Call *call_at(const Merger *merger, uint32_t node)
{
    return &g_array_index(merger->calls, Call, node);
}

/* labels has one for each of the place's lines. Returns the innermost call's node. */
static uint32_t enter(Merger *merger, uint32_t node, const Place *place, const uint32_t *labels)
{
    for (uint32_t i = place->line_count; i-- > 0;) {
        const Call first_seen = {merger->names->pdata[labels[i]], place, &place->lines[i], .is_inlined = true,
                                 .depth = call_at(merger, node)->depth + 1};
        node = tree_child(&merger->tree, node, labels[i]);
        if (node == merger->calls->len)
            g_array_append_val(merger->calls, first_seen);
        call_at(merger, node)->is_inlined &= i + 1 < place->line_count;
    }
    return node;
}

static void merge(Merger *merger, const NamedStacks *stacks)
{
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree uint32_t *first_label = g_new(uint32_t, stacks->place_count);
    for (size_t i = 0; i < stacks->place_count; i++) {
        first_label[i] = labels->len;
        for (uint32_t line = 0; line < stacks->places[i].line_count; line++)
            g_array_append_vals(labels, &(uint32_t){label_of(merger, stacks->places[i].lines[line].function)}, 1);
    }
    g_autofree uint32_t *merged = g_new0(uint32_t, stacks->tree->nodes->len);
    for (uint32_t i = TREE_ROOT + 1; i < stacks->tree->nodes->len; i++) {
        const TreeNode *node = tree_node(stacks->tree, i);
        merged[i] = enter(merger, merged[node->parent], &stacks->places[node->label],
                          &g_array_index(labels, uint32_t, first_label[node->label]));
        for (Side side = 0; side < SIDES; side++)
            weight_add(&call_at(merger, merged[i])->self[side], node->weight[side]);
    }
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer names)
{
    return strcmp(((char **)names)[*(const uint32_t *)a], ((char **)names)[*(const uint32_t *)b]);
}

/* All nodes but the root. There are far fewer names than nodes, so only the names are compared. */
static GArray *nodes_by_name(const Merger *merger)
{
    g_autofree uint32_t *first = g_new0(uint32_t, merger->names->len), *next = g_new(uint32_t, merger->calls->len);
    g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t node = TREE_ROOT + 1; node < merger->calls->len; node++) {
        uint32_t label = tree_node(&merger->tree, node)->label;
        if (!first[label])
            g_array_append_val(labels, label);
        next[node] = first[label];
        first[label] = node;
    }
    g_array_sort_with_data(labels, compare_names, merger->names->pdata);
    GArray *nodes = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), merger->calls->len);
    for (guint i = 0; i < labels->len; i++)
        for (uint32_t node = first[g_array_index(labels, uint32_t, i)]; node; node = next[node])
            g_array_append_val(nodes, node);
    return nodes;
}

static void sum_subtrees(Merger *merger)
{
    for (uint32_t node = merger->calls->len; node-- > 0;) {
        uint32_t parent = tree_node(&merger->tree, node)->parent;
        Call *call = call_at(merger, node);
        call->size++;
        for (Side side = 0; side < SIDES; side++) {
            weight_add(&call->total[side], call->self[side]);
            if (node != TREE_ROOT)
                weight_add(&call_at(merger, parent)->total[side], call->total[side]);
        }
        if (node != TREE_ROOT)
            call_at(merger, parent)->size += call->size;
    }
}

static GArray *in_order(Merger *merger)
{
    guint count = merger->calls->len;
    sum_subtrees(merger);
    g_autoptr(GArray) by_name = nodes_by_name(merger);

    /* A call's position is first counted from its caller's, and then from the start. */
    g_autofree uint32_t *filled = g_new0(uint32_t, count), *positions = g_new0(uint32_t, count);
    for (guint i = 0; i < by_name->len; i++) {
        uint32_t node = g_array_index(by_name, uint32_t, i), parent = tree_node(&merger->tree, node)->parent;
        positions[node] = 1 + filled[parent];
        filled[parent] += call_at(merger, node)->size;
    }
    GArray *ordered = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(Call)), count);
    for (uint32_t node = 0; node < count; node++) {
        positions[node] += positions[tree_node(&merger->tree, node)->parent];
        g_array_index(ordered, Call, positions[node]) = *call_at(merger, node);
    }
    return ordered;
}

Calls calls_of(const NamedStacks *stacks)
{
    static const Place everything = {.kind = PLACE_GROUP};
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    Merger merger = {.calls = calls, .names = g_ptr_array_new_with_free_func(g_free), .numbers = numbers};
    tree_init(&merger.tree);
    g_array_append_vals(calls, &(Call){.name = "all", .place = &everything}, 1);
    merge(&merger, stacks);
    Calls result = {in_order(&merger), merger.names};
    tree_clear(&merger.tree);
    return result;
}

void calls_clear(Calls *calls)
{
    g_array_unref(calls->calls);
    g_ptr_array_unref(calls->names);
}
