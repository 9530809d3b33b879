#include "sampler/runtimes/jit/code_map.h"

#include <string.h>

enum { MAX_NAME_BYTES = 512, OVERHEAD_BYTES = 112, MAX_BYTES_A_MAP = 12 << 20, MAX_BYTES_IN_ALL = 24 << 20 };
/* A sample is named within a second or so, by when its code may be gone. */
enum { MAX_REPLACED = 2048 };

typedef struct {
    uint64_t start, end;
    uint64_t since, until; /* a sample between these is surely in this function */
    char name[];
} Function;

struct CodeMap {
    GTree *present;  /* a set of Function, none overlapping */
    GQueue replaced; /* Function, the latest first */
    size_t bytes;
    uint64_t replaced_at; /* the latest time at which one was */
};

static size_t bytes_in_all;

static gint by_start(gconstpointer left, gconstpointer right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

CodeMap *code_map_new(void)
{
    return g_memdup2(&(CodeMap){.present = g_tree_new(by_start)}, sizeof(CodeMap));
}

static void forget_oldest(CodeMap *map)
{
    Function *function = g_queue_pop_tail(&map->replaced);
    size_t bytes = OVERHEAD_BYTES + strlen(function->name);
    map->bytes -= bytes;
    bytes_in_all -= bytes;
    g_free(function);
}

static void retire(CodeMap *map, Function *function, Moment when)
{
    g_tree_remove(map->present, function);
    function->until = when.earliest;
    map->replaced_at = MAX(map->replaced_at, when.latest);
    g_queue_push_head(&map->replaced, function);
    if (map->replaced.length > MAX_REPLACED)
        forget_oldest(map);
}

void code_map_clear(CodeMap *map, Moment when)
{
    for (GTreeNode *first; (first = g_tree_node_first(map->present));)
        retire(map, g_tree_node_key(first), when);
}

void code_map_free(CodeMap *map)
{
    if (!map)
        return;
    code_map_clear(map, (Moment){0});
    while (map->replaced.length)
        forget_oldest(map);
    g_tree_unref(map->present);
    g_free(map);
}

/* The last that overlaps the addresses from first to last, or NULL. */
static Function *overlapping(const CodeMap *map, uint64_t first, uint64_t last)
{
    GTreeNode *after = g_tree_upper_bound(map->present, &last);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->present);
    Function *function = node ? g_tree_node_key(node) : NULL;
    return function && function->end > first ? function : NULL;
}

void code_map_add(CodeMap *map, uint64_t start, uint64_t size, const char *name, size_t name_length, Moment when)
{
    if (size == 0 || size > UINT64_MAX - start)
        return;
    name_length = strnlen(name, MIN(name_length, MAX_NAME_BYTES));
    g_autofree Function *function = g_malloc0(sizeof *function + name_length + 1);
    *function = (Function){start, start + size, when.earliest, UINT64_MAX};
    memcpy(function->name, name, name_length);
    /* Where there was nothing before, a sample shows that the code had come by then. */
    for (Function *old; (old = overlapping(map, start, start + size - 1));) {
        if (old->start == start && old->end == function->end && strcmp(old->name, function->name) == 0)
            return;
        function->since = when.latest;
        retire(map, old, when);
    }
    size_t bytes = OVERHEAD_BYTES + name_length;
    if (!name_length || map->bytes + bytes > MAX_BYTES_A_MAP || bytes_in_all + bytes > MAX_BYTES_IN_ALL)
        return;
    map->bytes += bytes;
    bytes_in_all += bytes;
    g_tree_insert(map->present, g_steal_pointer(&function), NULL);
}

void code_map_move(CodeMap *map, uint64_t from, uint64_t to, uint64_t size, Moment when)
{
    Function *old = overlapping(map, from, from);
    g_autofree char *name = g_strdup(old && old->start == from ? old->name : "");
    if (*name)
        retire(map, old, when);
    code_map_add(map, to, size, name, strlen(name), when);
}

static bool holds(const Function *function, uint64_t address, uint64_t time_ns)
{
    return function && function->start <= address && address < function->end && function->since <= time_ns &&
           time_ns < function->until;
}

const char *code_map_find(const CodeMap *map, uint64_t address, uint64_t time_ns)
{
    const Function *function = overlapping(map, address, address);
    if (holds(function, address, time_ns))
        return function->name;
    for (const GList *item = map->replaced.head; item && time_ns < map->replaced_at; item = item->next) {
        if (holds(item->data, address, time_ns))
            return ((const Function *)item->data)->name;
    }
    return NULL;
}
