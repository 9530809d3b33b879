/* The inside of a Profile, for the code in this folder. Every list is kept sorted, so that neither the order in
 * which counts arrived nor an address in memory can show in what is written. */
#pragma once

#include "pgo/profile.h"
#include "pgo/saturate.h"

/* A place in a function. */
typedef struct {
    uint32_t offset; /* lines past the function's first, modulo 65536; or a pseudo-probe's number */
    uint32_t discriminator;
} Location;

enum { OFFSET_MASK = 0xffff };

typedef struct {
    Location at;
    uint64_t count;
    uint64_t columns; /* column_bit() of each instruction; tells whether two builds have the same text here */
} ProfileLine;

/* Calls that were not inlined. There is a ProfileLine at the same place. */
typedef struct {
    Location at;
    const char *callee;
    uint64_t count;
} ProfileCall;

/* One copy of a function: on its own, or inlined into another scope. */
typedef struct {
    Location at; /* of the call in the parent; zero for a function on its own */
    const char *function;
    uint32_t start_line;
    uint64_t columns;   /* of the call in the parent */
    uint64_t checksum;  /* of the control-flow graph, with pseudo-probes */
    uint64_t head;      /* times entered, for a function on its own */
    uint64_t total;     /* count times bytes (with pseudo-probes, the counts' sum), inlined scopes included */
    GArray *lines;      /* ProfileLine, by place */
    GArray *calls;      /* ProfileCall, by place and callee */
    GPtrArray *inlined; /* ProfileScope, by place and function */
} ProfileScope;

/* A piece of machine code that ran, as the linker names it. */
typedef struct {
    const char *name, *function;
    uint64_t total, size;
    const char *caller; /* the function that calls it most, or "" */
    uint64_t calls;     /* from there */
} ProfileSymbol;

struct Profile {
    ProfileFlavor flavor;
    uint64_t range_ns, point_ns; /* the CPU time behind it, by kind of count */
    GStringChunk *names;         /* holds every string above once, so equal names are equal pointers */
    GTree *functions;            /* name to ProfileScope */
    GTree *symbols;              /* name to ProfileSymbol */
};

/* Loops over a GArray, a GPtrArray of scopes, or the values of a GTree in order. */
#define EACH_ITEM(Type, item, array)                                                                                   \
    for (__typeof__(Type) *(item) = (void *)(array)->data, *item##_end = (item) ? (item) + (array)->len : NULL;        \
         (item) != item##_end; (item)++)
#define EACH_INLINED(child, scope)                                                                                     \
    for (guint child##_at = 0; child##_at < (scope)->inlined->len; child##_at++)                                       \
        for (ProfileScope * (child) = (scope)->inlined->pdata[child##_at]; (child); (child) = NULL)
#define EACH_VALUE(Type, value, tree)                                                                                  \
    for (GTreeNode *value##_node = g_tree_node_first(tree); value##_node;                                              \
         value##_node = g_tree_node_next(value##_node))                                                                \
        for (__typeof__(Type) *(value) = g_tree_node_value(value##_node); (value); (value) = NULL)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t column_bit(uint32_t column)
{
    return column ? UINT64_C(1) << (column % 64) : 0;
}

static inline bool scheme_has_probes(ProfileScheme scheme)
{
    return scheme == SCHEME_LLVM_PROBES || scheme == SCHEME_LLVM_FS_PROBES;
}

int location_compare(Location a, Location b);

Profile *profile_new(ProfileFlavor flavor);
/* The profile's own copy of a name. The functions below take only such copies. */
const char *profile_intern(Profile *profile, const char *name);

/* Each finds its entry, or adds one with no counts. Lines and calls move when another is added to their scope. */
ProfileScope *profile_function(Profile *profile, const char *function);
ProfileSymbol *profile_symbol(Profile *profile, const char *name, const char *function);
ProfileScope *scope_inlined(ProfileScope *scope, Location at, const char *function);
ProfileLine *scope_line(ProfileScope *scope, Location at);
void scope_add_call(ProfileScope *scope, Location at, const char *callee, uint64_t count);

/* Whether there is a line or an inlined call at that offset. */
bool scope_has_place(const ProfileScope *scope, Location at);
/* Whether at is where the compiler put code that belongs to no line (line 0). */
bool scope_is_line_zero(const ProfileScope *scope, Location at);
/* The total without that of inlined scopes. */
uint64_t scope_own_total(const ProfileScope *scope);
/* Times entered: the head count, or for an inlined scope the count of its first line that ran. */
uint64_t scope_entry_count(const ProfileScope *scope);

/* Adds from's own counts times weight to into, a scope of profile; not its head count or inlined scopes. */
void scope_add_body(Profile *profile, ProfileScope *into, const ProfileScope *from, double weight);
/* The scope in into that stands for child, which is inlined in from. */
ProfileScope *scope_counterpart(Profile *profile, ProfileScope *into, const ProfileScope *from,
                                const ProfileScope *child);
/* scope_add_body for from and all that is inlined in it. */
void scope_add_tree(Profile *profile, ProfileScope *into, const ProfileScope *from, double weight);
/* Adds from's CPU time, times weight. */
void profile_add_time(Profile *profile, const Profile *from, double weight);
void profile_add_symbol(Profile *profile, const ProfileSymbol *from, double weight);

/* Calls visit on every scope, each before those inlined in it. */
typedef void ScopeVisitor(const ProfileScope *scope, void *data);
void profile_each_scope(const Profile *profile, ScopeVisitor *visit, void *data);

/* A copy with every count multiplied by factor. */
Profile *profile_scaled(const Profile *profile, double factor);
