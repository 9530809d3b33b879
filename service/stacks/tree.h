/* Call paths with weights. What a node's label means is up to the tree's user. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A tree holds two selections, so that they can be compared. */
typedef enum { SIDE_SELECTED, SIDE_BASE, SIDES } Side;

enum { TREE_ROOT = 0 };

typedef struct {
    uint32_t parent, label;
    uint64_t weight[SIDES]; /* of the stacks that end here */
} TreeNode;

typedef struct {
    GArray *nodes; /* TreeNode; a parent comes before its children */
    GHashTable *children;
} Tree;

void tree_init(Tree *tree);
void tree_clear(Tree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tree, tree_clear)

/* Finds or adds it, and returns its number. */
uint32_t tree_child(Tree *tree, uint32_t parent, uint32_t label);

/* Valid until the next node is added. */
static inline TreeNode *tree_node(const Tree *tree, uint32_t number)
{
    return &g_array_index(tree->nodes, TreeNode, number);
}

/* Stops at the greatest number that pprof can hold. */
static inline void weight_add(uint64_t *total, uint64_t weight)
{
    *total = weight > INT64_MAX - *total ? INT64_MAX : *total + weight;
}
