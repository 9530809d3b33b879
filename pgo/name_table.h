/* The function names in a profile, numbered in sorted order, as binary formats list them. */
#pragma once

#include "pgo/profile.h"

typedef struct {
    GPtrArray *names;    /* borrowed from the profile */
    GHashTable *numbers; /* the profile's own copy of a name to its position */
} NameTable;

/* The names of scopes and callees; with_symbols adds those in the list of symbols. */
NameTable *name_table_new(const Profile *profile, bool with_symbols);
void name_table_free(NameTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameTable, name_table_free)

static inline uint32_t name_table_number(const NameTable *table, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, name));
}
