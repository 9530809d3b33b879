#include "service/stacks/tree.h"

/* A key is the parent and the label, packed into a pointer. */
G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));

static guint hash_key(gconstpointer key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

void tree_init(Tree *tree)
{
    *tree = (Tree){g_array_new(FALSE, TRUE, sizeof(TreeNode)), g_hash_table_new(hash_key, NULL)};
    g_array_set_size(tree->nodes, TREE_ROOT + 1);
}

void tree_clear(Tree *tree)
{
    g_clear_pointer(&tree->nodes, g_array_unref);
    g_clear_pointer(&tree->children, g_hash_table_unref);
}

uint32_t tree_child(Tree *tree, uint32_t parent, uint32_t label)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)parent << 32 | label);
    uint32_t child = GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, key));
    if (child == TREE_ROOT) {
        child = tree->nodes->len;
        g_array_append_vals(tree->nodes, &(TreeNode){.parent = parent, .label = label}, 1);
        g_hash_table_insert(tree->children, key, GUINT_TO_POINTER(child));
    }
    return child;
}
