#include "symbolizer/go/reader.h"

#include <string.h>

#include "base/bisect.h"
#include "symbolizer/code_unit.h"
#include "symbolizer/parallel.h"

enum { FUNCTIONS_PER_UNIT = 256, PC_TABLE_INLINE_INDEX = 2, DATA_INLINE_TREE = 3 };
/* Positions of 32-bit words in a function's record. Before Go 1.20 it has no start line, and the rest moves up. */
enum { FUNC_NAME = 1, FUNC_FILES = 5, FUNC_LINES, FUNC_TABLE_COUNT, FUNC_UNIT, FUNC_START_LINE, FUNC_FLAGS };

/* A value that holds up to an offset from the function's entry. */
typedef struct {
    uint32_t end;
    int32_t value;
} PcValue;

typedef struct {
    const GoModule *module;
    CodeUnit *unit;
    GHashTable *file_numbers, *function_numbers; /* the unit's, by offset of the name */

    /* The function in hand. */
    uint64_t entry;
    uint32_t first_file, root;
    GArray *files, *lines, *inlined; /* PcValue */
    Cursor tree;
    GHashTable *scopes; /* the unit's, by position in tree */
} GoReader;

static bool word_at(Cursor table, uint64_t position, uint32_t *word)
{
    return cursor_seek(&table, 4 * position, NULL) && cursor_u32(&table, word, NULL);
}

static bool text_at(Cursor table, uint32_t offset, const char **text)
{
    return cursor_seek(&table, offset, NULL) && cursor_string(&table, text, NULL);
}

/* Pairs of a zigzag change of value and a number of instructions, up to a change of 0 that is not the first. */
static bool read_pc_table(const GoModule *module, uint32_t offset, GArray *values)
{
    g_array_set_size(values, 0);
    Cursor cur = module->pc_tables;
    if (offset == 0)
        return true;
    if (!cursor_seek(&cur, offset, NULL))
        return false;
    uint64_t change, instructions, end = 0;
    for (uint32_t value = UINT32_MAX; cursor_uleb128(&cur, &change, NULL);) {
        if (change == 0 && values->len > 0)
            return true;
        if (!cursor_uleb128(&cur, &instructions, NULL) || instructions > UINT32_MAX)
            return false;
        value += change >> 1 ^ -(change & 1);
        end += instructions * module->instruction_size;
        if (end > UINT32_MAX)
            return false;
        PcValue step = {end, (int32_t)value};
        g_array_append_val(values, step);
    }
    return false;
}

/* Past the table's end, the value is -1 for good. */
static PcValue value_at(const GArray *values, uint32_t offset)
{
    guint low = BISECT(PcValue, values, end, offset);
    return low < values->len ? g_array_index(values, PcValue, low) : (PcValue){UINT32_MAX, -1};
}

static uint32_t file_at(GoReader *reader, uint32_t offset)
{
    int32_t file = value_at(reader->files, offset).value;
    uint32_t name_offset;
    if (file < 0 || !word_at(reader->module->unit_files, (uint64_t)reader->first_file + (uint32_t)file, &name_offset))
        return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->file_numbers, GUINT_TO_POINTER(name_offset)));
    const char *path;
    if (!number && text_at(reader->module->files, name_offset, &path)) {
        /* In Go's DWARF, relative paths start at the compilation directory, ".". */
        number = code_unit_take_file(reader->unit, g_build_filename(g_path_is_absolute(path) ? "" : ".", path, NULL));
        g_hash_table_insert(reader->file_numbers, GUINT_TO_POINTER(name_offset), GUINT_TO_POINTER(number));
    }
    return number;
}

static CodePlace place_at(GoReader *reader, uint32_t offset)
{
    return (CodePlace){.file = file_at(reader, offset), .line = MAX(value_at(reader->lines, offset).value, 0)};
}

/* Each of these returns 0 if the tables are damaged. */
static uint32_t inlined_function(GoReader *reader, uint32_t name_offset, uint32_t start_line)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->function_numbers, GUINT_TO_POINTER(name_offset)));
    CodeFunction function = {.start_line = start_line};
    if (!number && text_at(reader->module->names, name_offset, &function.name)) {
        number = code_unit_add_function(reader->unit, function);
        g_hash_table_insert(reader->function_numbers, GUINT_TO_POINTER(name_offset), GUINT_TO_POINTER(number));
    }
    return number;
}

/* An inlined call names an instruction of its caller, whose own line and inlined call are those of the call site. */
static uint32_t scope_at(GoReader *reader, uint32_t offset, int depth)
{
    int32_t position = value_at(reader->inlined, offset).value;
    if (position < 0)
        return reader->root;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(reader->scopes, GINT_TO_POINTER(position)));
    if (number || depth == SYM_MAX_FRAMES)
        return number;

    bool is_new = reader->module->has_start_lines;
    uint64_t name_word = is_new ? 4 * (uint64_t)position + 1 : 5 * (uint64_t)position + 3;
    uint32_t name, call_offset, start_line = 0;
    if (!word_at(reader->tree, name_word, &name) || !word_at(reader->tree, name_word + 1, &call_offset) ||
        (is_new && !word_at(reader->tree, name_word + 2, &start_line)))
        return 0;
    CodeScope scope = {.parent = scope_at(reader, call_offset, depth + 1)};
    scope.function = inlined_function(reader, name, start_line);
    scope.call = place_at(reader, call_offset);
    if (!scope.parent || !scope.function)
        return 0;
    number = code_unit_add_scope(reader->unit, scope);
    g_hash_table_insert(reader->scopes, GINT_TO_POINTER(position), GUINT_TO_POINTER(number));
    return number;
}

static bool read_inline_tables(GoReader *reader, Cursor record)
{
    uint64_t flags_word = FUNC_FLAGS - !reader->module->has_start_lines;
    uint32_t table_count, flags, table = 0, tree = UINT32_MAX;
    if (!word_at(record, FUNC_TABLE_COUNT, &table_count) || !word_at(record, flags_word, &flags))
        return false;
    uint32_t data_count = flags >> 24;
    if (table_count > PC_TABLE_INLINE_INDEX && data_count > DATA_INLINE_TREE &&
        !(word_at(record, flags_word + 1 + PC_TABLE_INLINE_INDEX, &table) &&
          word_at(record, flags_word + 1 + table_count + DATA_INLINE_TREE, &tree)))
        return false;
    g_hash_table_remove_all(reader->scopes);
    Cursor data = reader->module->function_data;
    if (tree == UINT32_MAX)
        return read_pc_table(reader->module, 0, reader->inlined);
    return cursor_seek(&data, tree, NULL) && cursor_slice(&data, cursor_remaining(&data), &reader->tree, NULL) &&
           read_pc_table(reader->module, table, reader->inlined);
}

static bool add_code(GoReader *reader, CodeFunction function, uint32_t size)
{
    CodeUnit *unit = reader->unit;
    function.file = file_at(reader, 0);
    Interval whole = {reader->entry, reader->entry + size, .value = code_unit_add_function(unit, function), .extra = 1};
    reader->root = code_unit_add_scope(unit, (CodeScope){.function = whole.value});
    intervals_add(unit->pieces, whole);
    for (uint32_t at = 0, end; at < size; at = end) {
        end = MIN(value_at(reader->lines, at).end, value_at(reader->files, at).end);
        end = MIN(end, value_at(reader->inlined, at).end);
        uint32_t scope = scope_at(reader, at, 1);
        if (!scope)
            return false;
        code_unit_add_scope_range(unit, scope, reader->entry + at, reader->entry + MIN(end, size));
        code_unit_add_line(unit, reader->entry + at, place_at(reader, at));
    }
    code_unit_end_sequence(unit, whole.end);
    return true;
}

static bool read_function(GoReader *reader, uint64_t number)
{
    const GoModule *module = reader->module;
    Cursor table = module->functions, record;
    uint32_t entry, record_offset, name, files, lines;
    CodeFunction function = {0};
    bool read = word_at(table, 2 * number, &entry) && word_at(table, 2 * number + 1, &record_offset) &&
                cursor_seek(&table, record_offset, NULL) &&
                cursor_slice(&table, cursor_remaining(&table), &record, NULL) && word_at(record, FUNC_NAME, &name) &&
                text_at(module->names, name, &function.name) && word_at(record, FUNC_UNIT, &reader->first_file) &&
                (!module->has_start_lines || word_at(record, FUNC_START_LINE, &function.start_line)) &&
                word_at(record, FUNC_FILES, &files) && read_pc_table(module, files, reader->files) &&
                word_at(record, FUNC_LINES, &lines) && read_pc_table(module, lines, reader->lines) &&
                read_inline_tables(reader, record);
    /* Markers, and C functions that the Go linker placed, have no lines. */
    if (!read || reader->lines->len == 0)
        return read;
    reader->entry = module->text_address + entry;
    return add_code(reader, function, g_array_index(reader->lines, PcValue, reader->lines->len - 1).end);
}

static bool read_functions(const GoModule *module, uint64_t first, CodeUnit *unit)
{
    g_autoptr(GHashTable) file_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) function_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) scopes = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(PcValue));
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(PcValue));
    g_autoptr(GArray) inlined = g_array_new(FALSE, FALSE, sizeof(PcValue));
    GoReader reader = {module,         unit,           file_numbers,       function_numbers,
                       .files = files, .lines = lines, .inlined = inlined, .scopes = scopes};
    for (uint64_t i = first; i < MIN(first + FUNCTIONS_PER_UNIT, module->function_count); i++) {
        if (!read_function(&reader, i))
            return false;
    }
    unit->compiler = SYM_COMPILER_GO;
    unit->compiler_major = module->release;
    return true;
}

typedef struct {
    const GoModule *module;
    CodeUnit **units;
} GoJobs;

static void read_unit_job(void *data, size_t number, G_GNUC_UNUSED unsigned worker)
{
    const GoJobs *jobs = data;
    CodeUnit *unit = code_unit_new();
    jobs->units[number] = code_unit_finish(unit, read_functions(jobs->module, number * FUNCTIONS_PER_UNIT, unit));
}

void go_tables_read(const GoModule *module, unsigned threads, GPtrArray *units)
{
    size_t count = (module->function_count + FUNCTIONS_PER_UNIT - 1) / FUNCTIONS_PER_UNIT;
    GoJobs jobs = {module, code_units_extend(units, count)};
    parallel_run(count, threads, read_unit_job, &jobs);
}
