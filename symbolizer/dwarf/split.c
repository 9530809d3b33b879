#include "symbolizer/dwarf/split.h"

#include <dwarf.h>

static void add_split(GHashTable *splits, uint64_t id, const DebugSections *sections)
{
    g_hash_table_insert(splits, g_memdup2(&id, sizeof id), g_memdup2(sections, sizeof *sections));
}

/* Steps *unit, which starts as NULL, over the type units to the next that has code. */
static bool next_unit(const DebugHandle *handle, Dwarf_CU **unit, Dwarf_Die *die, uint64_t *id)
{
    uint8_t type;
    while (handle->dwarf && dwarf_get_units(handle->dwarf, *unit, unit, NULL, &type, die, NULL) == 0) {
        if ((type == DW_UT_split_compile || type == DW_UT_skeleton) &&
            dwarf_cu_info(*unit, NULL, NULL, NULL, NULL, id, NULL, NULL) == 0)
            return true;
    }
    return false;
}

bool debug_split_find(const DebugHandle *handle, uint64_t id, Dwarf_Die *unit)
{
    Dwarf_CU *next = NULL;
    for (uint64_t found; next_unit(handle, &next, unit, &found);) {
        if (found == id)
            return true;
    }
    return false;
}

static void add_dwo(GHashTable *splits, const DebugSections *sections)
{
    g_auto(DebugHandle) handle;
    debug_handle_open(&handle, sections);
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    for (uint64_t id; next_unit(&handle, &unit, &die, &id);)
        add_split(splits, id, sections);
}

/* A package's .debug_cu_index (DWARF 5, section 7.3.5): a hash table of ids, then where each unit's share of each
 * section starts and how long it is. */
typedef struct {
    uint32_t version, column_count, unit_count, slot_count;
    Cursor ids, rows, columns, offsets, sizes;
} PackageIndex;

static bool read_package_index(PackageIndex *index, Cursor cur)
{
    if (!cursor_u32(&cur, &index->version, NULL) || !cursor_u32(&cur, &index->column_count, NULL) ||
        !cursor_u32(&cur, &index->unit_count, NULL) || !cursor_u32(&cur, &index->slot_count, NULL) ||
        (index->version != 2 && index->version != 5) || index->column_count > UINT8_MAX)
        return false;
    uint64_t row_bytes = 4ULL * index->column_count;
    return cursor_slice(&cur, 8ULL * index->slot_count, &index->ids, NULL) &&
           cursor_slice(&cur, 4ULL * index->slot_count, &index->rows, NULL) &&
           cursor_slice(&cur, row_bytes, &index->columns, NULL) &&
           cursor_slice(&cur, row_bytes * index->unit_count, &index->offsets, NULL) &&
           cursor_slice(&cur, row_bytes * index->unit_count, &index->sizes, NULL);
}

static Cursor *column_section(DebugSections *sections, uint32_t version, uint64_t column)
{
    switch (column) {
    case DW_SECT_INFO:
        return &sections->parts[DEBUG_INFO];
    case DW_SECT_ABBREV:
        return &sections->parts[DEBUG_ABBREV];
    case DW_SECT_STR_OFFSETS:
        return &sections->parts[DEBUG_STR_OFFSETS];
    case DW_SECT_RNGLISTS:
        return version == 5 ? &sections->parts[DEBUG_RNGLISTS] : NULL;
    default:
        return NULL;
    }
}

static bool narrow_to_row(DebugSections *sections, const PackageIndex *index, uint64_t row)
{
    uint64_t row_start = 4 * row * index->column_count, column, offset, size;
    for (uint32_t i = 0; i < index->column_count; i++) {
        if (!debug_read_item(index->columns, 0, i, 4, &column) ||
            !debug_read_item(index->offsets, row_start, i, 4, &offset) ||
            !debug_read_item(index->sizes, row_start, i, 4, &size))
            return false;
        Cursor *section = column_section(sections, index->version, column);
        if (section && !(cursor_seek(section, offset, NULL) && cursor_slice(section, size, section, NULL)))
            return false;
    }
    return true;
}

static bool add_package(GHashTable *splits, const DebugSections *whole, Cursor index_section)
{
    PackageIndex index;
    if (!read_package_index(&index, index_section))
        return false;
    uint64_t id;
    for (uint32_t row; cursor_u64(&index.ids, &id, NULL) && cursor_u32(&index.rows, &row, NULL);) {
        if (row == 0)
            continue;
        DebugSections share = *whole;
        if (!narrow_to_row(&share, &index, row - 1))
            return false;
        add_split(splits, id, &share);
    }
    return true;
}

GHashTable *debug_splits_load(const GPtrArray *inputs, GError **error)
{
    g_autoptr(GHashTable) splits = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    for (guint i = 0; i < inputs->len; i++) {
        ElfInput *input = inputs->pdata[i];
        DebugSections sections;
        Cursor index;
        if (!debug_sections_load(&sections, input, ".dwo", error) ||
            !elf_input_sections(input, (const char *[]){".debug_cu_index"}, 1, &index, error))
            return NULL;
        if (cursor_at_end(&index)) {
            add_dwo(splits, &sections);
        } else if (!add_package(splits, &sections, index)) {
            error_set(error, ANNEAL_ERROR_INVALID, "make the package again with llvm-dwp",
                      "%s: its index of units is damaged", input->name);
            return NULL;
        }
    }
    return g_steal_pointer(&splits);
}
