#include "pgo/name_table.h"

#include <string.h>

#include "pgo/model.h"

static void add_name(NameTable *table, const char *name)
{
    if (g_hash_table_insert(table->numbers, (char *)name, NULL))
        g_ptr_array_add(table->names, (char *)name);
}

static void add_scope_names(const ProfileScope *scope, void *table)
{
    add_name(table, scope->function);
    EACH_ITEM (const ProfileCall, call, scope->calls)
        add_name(table, call->callee);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

NameTable *name_table_new(const Profile *profile, bool with_symbols)
{
    NameTable *table = g_new(NameTable, 1);
    *table = (NameTable){g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    profile_each_scope(profile, add_scope_names, table);
    if (with_symbols) {
        EACH_VALUE (const ProfileSymbol, symbol, profile->symbols) {
            add_name(table, symbol->name);
            add_name(table, symbol->function);
            add_name(table, symbol->caller);
        }
    }
    g_ptr_array_sort(table->names, compare_names);
    for (guint i = 0; i < table->names->len; i++)
        g_hash_table_insert(table->numbers, table->names->pdata[i], GUINT_TO_POINTER(i));
    return table;
}

void name_table_free(NameTable *table)
{
    g_ptr_array_unref(table->names);
    g_hash_table_unref(table->numbers);
    g_free(table);
}
