#include "sampler/runtimes/hotspot/vm_structs.h"

enum { MAX_ENTRIES = 4096, MAX_NAME_BYTES = 64 };

typedef struct {
    const Jvm *jvm;
    JvmSymbolFinder *find;
    void *data;
    const char *const *types;
    GHashTable *values;
    char type[MAX_NAME_BYTES];
} Reader;

static uint64_t variable(const Reader *reader, const char *name)
{
    g_autofree char *symbol = g_strconcat("gHotSpotVM", name, NULL);
    uint64_t address = reader->find(reader->data, symbol), value;
    return address && jvm_read_word(reader->jvm, address, &value) ? value : 0;
}

static uint32_t column(const Reader *reader, const char *name)
{
    uint64_t offset = variable(reader, name);
    return MIN(offset, JVM_MAX_TYPE_BYTES - sizeof(uint64_t));
}

static void read_name(const Jvm *jvm, uint64_t address, char name[MAX_NAME_BYTES])
{
    name[jvm_read(jvm, address, name, MAX_NAME_BYTES) ? MAX_NAME_BYTES - 1 : 0] = '\0';
}

typedef struct {
    uint64_t next;
    uint32_t stride, type_column, seen;
    JvmObject entry;
} Table;

/* Steps to the next entry about a wanted type, whose name is then in reader->type. */
static bool next_entry(Reader *reader, Table *table)
{
    while (table->stride && table->seen++ < MAX_ENTRIES &&
           jvm_read(reader->jvm, table->next, &table->entry, table->stride)) {
        table->next += table->stride;
        uint64_t type = jvm_field(&table->entry, table->type_column, 8);
        if (!type)
            break;
        read_name(reader->jvm, type, reader->type);
        if (g_strv_contains(reader->types, reader->type))
            return true;
    }
    return false;
}

static void add(Reader *reader, char *key, uint64_t value)
{
    g_hash_table_insert(reader->values, key, g_memdup2(&value, sizeof value));
}

static void read_fields(Reader *reader)
{
    Table table = {.next = variable(reader, "Structs"),
                   .stride = column(reader, "StructEntryArrayStride"),
                   .type_column = column(reader, "StructEntryTypeNameOffset")};
    uint32_t name = column(reader, "StructEntryFieldNameOffset");
    uint32_t is_static = column(reader, "StructEntryIsStaticOffset");
    uint32_t offset = column(reader, "StructEntryOffsetOffset"), address = column(reader, "StructEntryAddressOffset");
    while (next_entry(reader, &table)) {
        char field[MAX_NAME_BYTES];
        read_name(reader->jvm, jvm_field(&table.entry, name, 8), field);
        add(reader, g_strconcat(reader->type, "::", field, NULL),
            jvm_field(&table.entry, jvm_field(&table.entry, is_static, 4) ? address : offset, 8));
    }
}

static void read_sizes(Reader *reader)
{
    Table table = {.next = variable(reader, "Types"),
                   .stride = column(reader, "TypeEntryArrayStride"),
                   .type_column = column(reader, "TypeEntryTypeNameOffset")};
    uint32_t size = column(reader, "TypeEntrySizeOffset");
    while (next_entry(reader, &table))
        add(reader, g_strdup(reader->type), jvm_field(&table.entry, size, 8));
}

GHashTable *vm_structs_read(const Jvm *jvm, JvmSymbolFinder *find, void *data, const char *const *types)
{
    Reader reader = {.jvm = jvm, .find = find, .data = data, .types = types};
    reader.values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    read_fields(&reader);
    read_sizes(&reader);
    return reader.values;
}
