#include "symbolizer/dwarf/lines.h"

#include <dwarf.h>

typedef struct {
    const char *name;
    uint64_t directory;
    uint32_t number; /* the unit's, once it is needed */
} FileEntry;

struct LineTable {
    const DebugSections *sections;
    CodeUnit *unit;
    const char *comp_dir;
    uint16_t version;
    uint8_t offset_size, instruction_size, line_base, line_range, opcode_base;
    const uint8_t *operand_counts; /* for opcodes from 1 */
    GArray *directories, *files;   /* FileEntry, by DWARF's numbers */
    Cursor program;
};

static bool read_value(const LineTable *table, Cursor *cur, uint64_t form, uint64_t *number, const char **text)
{
    switch (form) {
    case DW_FORM_string:
        return cursor_string(cur, text, NULL);
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        return debug_read_sized(cur, table->offset_size, number) &&
               debug_read_string_at(table->sections->parts[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR], *number,
                                    text);
    case DW_FORM_udata:
        return cursor_uleb128(cur, number, NULL);
    case DW_FORM_data1:
        return debug_read_sized(cur, 1, number);
    case DW_FORM_data2:
        return debug_read_sized(cur, 2, number);
    case DW_FORM_data4:
        return debug_read_sized(cur, 4, number);
    case DW_FORM_data8:
        return debug_read_sized(cur, 8, number);
    case DW_FORM_data16:
        return cursor_take(cur, 16, NULL, NULL);
    case DW_FORM_block:
        return cursor_uleb128(cur, number, NULL) && cursor_take(cur, *number, NULL, NULL);
    default:
        return false;
    }
}

/* Version 5 describes the fields of its entries, then lists the entries. */
static bool read_described_entries(const LineTable *table, Cursor *cur, GArray *entries)
{
    uint8_t field_count;
    uint64_t contents[UINT8_MAX], forms[UINT8_MAX], count;
    if (!cursor_u8(cur, &field_count, NULL))
        return false;
    for (size_t i = 0; i < field_count; i++) {
        if (!cursor_uleb128(cur, &contents[i], NULL) || !cursor_uleb128(cur, &forms[i], NULL))
            return false;
    }
    if (!cursor_uleb128(cur, &count, NULL) || count > cursor_remaining(cur))
        return false;
    while (count-- > 0) {
        FileEntry entry = {.name = ""};
        for (size_t i = 0; i < field_count; i++) {
            uint64_t number = 0;
            const char *text = "";
            if (!read_value(table, cur, forms[i], &number, &text))
                return false;
            if (contents[i] == DW_LNCT_path)
                entry.name = text;
            else if (contents[i] == DW_LNCT_directory_index)
                entry.directory = number;
        }
        g_array_append_val(entries, entry);
    }
    return true;
}

/* Older versions number their entries from 1 and end the list with an empty name. */
static bool read_fixed_entries(Cursor *cur, bool are_files, GArray *entries)
{
    for (FileEntry entry = {.name = ""};;) {
        g_array_append_val(entries, entry);
        if (!cursor_string(cur, &entry.name, NULL))
            return false;
        if (!*entry.name)
            return true;
        uint64_t time, size;
        if (are_files && !(cursor_uleb128(cur, &entry.directory, NULL) && cursor_uleb128(cur, &time, NULL) &&
                           cursor_uleb128(cur, &size, NULL)))
            return false;
    }
}

static bool slice_table(LineTable *table, Cursor section, uint64_t offset, Cursor *header)
{
    uint64_t length, header_length;
    if (!cursor_seek(&section, offset, NULL) || !debug_read_sized(&section, 4, &length))
        return false;
    table->offset_size = length == UINT32_MAX ? 8 : 4;
    Cursor *rest = &table->program;
    return (table->offset_size == 4 || cursor_u64(&section, &length, NULL)) &&
           cursor_slice(&section, length, rest, NULL) && cursor_u16(rest, &table->version, NULL) &&
           table->version >= 2 && table->version <= 5 &&
           cursor_take(rest, table->version >= 5 ? 2 : 0, NULL, NULL) && /* address and segment sizes */
           debug_read_sized(rest, table->offset_size, &header_length) &&
           cursor_slice(rest, header_length, header, NULL);
}

static bool read_header(LineTable *table, Cursor *header)
{
    bool read = cursor_u8(header, &table->instruction_size, NULL) &&
                cursor_take(header, table->version >= 4 ? 2 : 1, NULL, NULL) && /* VLIW slots, default_is_stmt */
                cursor_u8(header, &table->line_base, NULL) && cursor_u8(header, &table->line_range, NULL) &&
                cursor_u8(header, &table->opcode_base, NULL) && table->line_range > 0 && table->opcode_base > 0 &&
                cursor_take(header, table->opcode_base - 1, &table->operand_counts, NULL);
    if (read && table->version >= 5)
        return read_described_entries(table, header, table->directories) &&
               read_described_entries(table, header, table->files);
    return read && read_fixed_entries(header, false, table->directories) &&
           read_fixed_entries(header, true, table->files);
}

LineTable *line_table_open(const DebugSections *sections, uint64_t offset, const char *comp_dir, CodeUnit *unit)
{
    g_autoptr(LineTable) table = g_new0(LineTable, 1);
    table->sections = sections;
    table->unit = unit;
    table->comp_dir = comp_dir ? comp_dir : "";
    table->directories = g_array_new(FALSE, FALSE, sizeof(FileEntry));
    table->files = g_array_new(FALSE, FALSE, sizeof(FileEntry));
    Cursor header;
    if (!slice_table(table, sections->parts[DEBUG_LINE], offset, &header) || !read_header(table, &header))
        return NULL;
    return g_steal_pointer(&table);
}

void line_table_free(LineTable *table)
{
    if (!table)
        return;
    g_array_unref(table->directories);
    g_array_unref(table->files);
    g_free(table);
}

static char *full_path(const LineTable *table, const FileEntry *file)
{
    if (g_path_is_absolute(file->name))
        return g_strdup(file->name);
    const char *directory = "";
    if (file->directory < table->directories->len)
        directory = g_array_index(table->directories, FileEntry, file->directory).name;
    /* From version 5, directory 0 is itself the compilation directory. */
    bool is_complete = g_path_is_absolute(directory) || (table->version >= 5 && file->directory == 0);
    return g_build_filename(is_complete ? "" : table->comp_dir, directory, file->name, NULL);
}

uint32_t line_table_file(LineTable *table, uint64_t file)
{
    if (file >= table->files->len)
        return 0;
    FileEntry *entry = &g_array_index(table->files, FileEntry, file);
    if (!entry->number && *entry->name)
        entry->number = code_unit_take_file(table->unit, full_path(table, entry));
    return entry->number;
}

typedef struct {
    uint64_t address, file, line, column, discriminator;
    bool has_rows, is_discarded;
} LineState;

static const LineState INITIAL_STATE = {.file = 1, .line = 1};

static void emit_row(LineTable *table, LineState *state, const GArray *code)
{
    if (!state->has_rows)
        state->is_discarded |= !intervals_find(code, state->address);
    state->has_rows = true;
    if (!state->is_discarded)
        code_unit_add_line(
            table->unit, state->address,
            (CodePlace){line_table_file(table, state->file), state->line, state->column, state->discriminator});
    state->discriminator = 0;
}

static bool run_extended(LineTable *table, LineState *state, const GArray *code, Cursor *program)
{
    uint64_t length;
    uint8_t opcode = 0;
    Cursor operands;
    if (!cursor_uleb128(program, &length, NULL) || !cursor_slice(program, length, &operands, NULL))
        return false;
    cursor_u8(&operands, &opcode, NULL); /* zeros pad some tables */
    switch (opcode) {
    case DW_LNE_end_sequence:
        code_unit_end_sequence(table->unit, state->address);
        *state = INITIAL_STATE;
        return true;
    case DW_LNE_set_address:
        if (!debug_read_sized(&operands, cursor_remaining(&operands), &state->address))
            return false;
        if (!state->has_rows)
            state->is_discarded = !intervals_find(code, state->address);
        return true;
    case DW_LNE_set_discriminator:
        return cursor_uleb128(&operands, &state->discriminator, NULL);
    default:
        return true;
    }
}

static bool run_standard(LineTable *table, LineState *state, uint8_t opcode, Cursor *program)
{
    uint64_t operand = 0;
    int64_t lines = 0;
    bool read = true;
    switch (opcode) {
    case DW_LNS_advance_pc:
        read = cursor_uleb128(program, &operand, NULL);
        state->address += operand * table->instruction_size;
        return read;
    case DW_LNS_advance_line:
        read = cursor_sleb128(program, &lines, NULL);
        state->line += (uint64_t)lines;
        return read;
    case DW_LNS_set_file:
        return cursor_uleb128(program, &state->file, NULL);
    case DW_LNS_set_column:
        return cursor_uleb128(program, &state->column, NULL);
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) * table->instruction_size;
        return true;
    case DW_LNS_fixed_advance_pc:
        read = debug_read_sized(program, 2, &operand);
        state->address += operand;
        return read;
    default:
        for (uint8_t i = 0; read && i < table->operand_counts[opcode - 1]; i++)
            read = cursor_uleb128(program, &operand, NULL);
        return read;
    }
}

bool line_table_run(LineTable *table, const GArray *code)
{
    LineState state = INITIAL_STATE;
    Cursor program = table->program;
    while (!cursor_at_end(&program)) {
        uint8_t opcode = *program.at++;
        if (opcode >= table->opcode_base) {
            unsigned step = opcode - table->opcode_base;
            state.address += (uint64_t)(step / table->line_range) * table->instruction_size;
            state.line += (uint64_t)((int8_t)table->line_base + (int)(step % table->line_range));
            emit_row(table, &state, code);
        } else if (opcode == DW_LNS_copy) {
            emit_row(table, &state, code);
        } else if (opcode == 0 ? !run_extended(table, &state, code, &program)
                               : !run_standard(table, &state, opcode, &program)) {
            return false;
        }
    }
    return true;
}
