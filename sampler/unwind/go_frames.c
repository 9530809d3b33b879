/* Go has no .eh_frame, but its runtime keeps each function's frame size by address (runtime/symtab.go). */
#include <string.h>

#include "sampler/unwind/readers.h"

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

/* Positions of 64-bit words in the header, and of 32-bit words in a function's record. */
enum { HEADER_COUNT = 1, HEADER_TEXT = 3, HEADER_NAMES, HEADER_PC_TABLES = 7, HEADER_FUNCTIONS, HEADER_WORDS };
enum { FUNCTION_NAME = 1, FUNCTION_FRAME_SIZES = 4, FUNCTION_FLAGS_1_18 = 9, FUNCTION_FLAGS, FUNCTION_WORDS };
enum { FLAG_TOP_FRAME = 1 << 8, FLAG_WRITES_SP = 2 << 8 };
enum { MODULE_TEXT_OFFSET = 22 * 8, MAX_NAME_BYTES = 64 /* of those that matter here */ };

typedef struct {
    Cursor section;
    uint64_t header[HEADER_WORDS];
    size_t steps_left; /* functions can share a table, so a hostile file could have one read without end */
    UnwindTable *table;
    GoSwitchVisitor *visit;
    void *data;
} GoReader;

static bool copy_from(Cursor cur, uint64_t offset, void *to, size_t size)
{
    const uint8_t *bytes;
    return cursor_seek(&cur, offset, NULL) && cursor_take(&cur, size, &bytes, NULL) && memcpy(to, bytes, size);
}

static const char *name_of(const GoReader *reader, const uint32_t *function)
{
    Cursor cur = reader->section;
    const char *name;
    if (!cursor_seek(&cur, reader->header[HEADER_NAMES] + function[FUNCTION_NAME], NULL))
        return "";
    cur.end = cur.at + MIN(cursor_remaining(&cur), MAX_NAME_BYTES);
    return cursor_string(&cur, &name, NULL) ? name : "";
}

static uint32_t flags_of(const GoReader *reader, const uint32_t *function)
{
    return function[(uint32_t)reader->header[0] == MAGIC_1_18 ? FUNCTION_FLAGS_1_18 : FUNCTION_FLAGS];
}

/* These leave a goroutine for good, and what they call runs on the thread's own stack. */
static bool starts_scheduler_stack(const char *name)
{
    return strcmp(name, "runtime.mcall") == 0 || strcmp(name, "runtime.morestack") == 0;
}

/* Pairs of a zigzag change in size and a length of code. A function with a frame keeps rbp at its top. */
static void add_frame_sizes(GoReader *reader, uint32_t table_offset, uint64_t address, uint64_t end)
{
    Cursor cur = reader->section;
    uint32_t size = UINT32_MAX;
    uint64_t change, length;
    if (!table_offset || !cursor_seek(&cur, reader->header[HEADER_PC_TABLES] + table_offset, NULL))
        return;
    while (address < end && reader->steps_left && cursor_uleb128(&cur, &change, NULL) && change &&
           cursor_uleb128(&cur, &length, NULL)) {
        size += (uint32_t)(change >> 1 ^ -(change & 1));
        UnwindRule rule = {.kind = RULE_REGISTER, .base = DWARF_RSP, .offset = (int32_t)(size + 8)};
        rule.rbp = size ? -16 : SAVED_NOWHERE;
        rule.rbx = SAVED_LOST;
        unwind_table_add(reader->table, address, rule);
        address += length;
        reader->steps_left--;
    }
}

static void add_function(GoReader *reader, const uint32_t *function, uint64_t start, uint64_t end)
{
    uint32_t flags = flags_of(reader, function);
    if (flags & FLAG_TOP_FRAME || (flags & FLAG_WRITES_SP && starts_scheduler_stack(name_of(reader, function))))
        unwind_table_add(reader->table, start, (UnwindRule){.kind = RULE_ROOT});
    else if (flags & FLAG_WRITES_SP)
        unwind_table_add(reader->table, start, (UnwindRule){.kind = RULE_FRAME_POINTER});
    else
        add_frame_sizes(reader, function[FUNCTION_FRAME_SIZES], start, end);
    unwind_table_end(reader->table, end);
}

typedef void FunctionReader(GoReader *reader, const uint32_t *function, uint64_t start, uint64_t end);

static bool read_functions(GoReader *reader, uint64_t text, FunctionReader *read)
{
    const uint64_t *header = reader->header;
    if (!copy_from(reader->section, 0, reader->header, sizeof reader->header) ||
        ((uint32_t)header[0] != MAGIC_1_18 && (uint32_t)header[0] != MAGIC_1_20))
        return false;
    if (header[HEADER_TEXT])
        text = header[HEADER_TEXT];
    for (uint64_t i = 0; text && i < header[HEADER_COUNT]; i++) {
        uint32_t function[FUNCTION_WORDS];
        struct {
            uint32_t start, record, end;
        } entry;
        if (!copy_from(reader->section, header[HEADER_FUNCTIONS] + 8 * i, &entry, sizeof entry) ||
            !copy_from(reader->section, header[HEADER_FUNCTIONS] + entry.record, function, sizeof function))
            break;
        read(reader, function, text + entry.start, text + entry.end);
    }
    return text != 0;
}

void go_frames_read(Cursor section, uint64_t text, UnwindTable *table)
{
    GoReader reader = {.section = section, .steps_left = cursor_remaining(&section), .table = table};
    read_functions(&reader, text, add_function);
}

static void visit_if_switch(GoReader *reader, const uint32_t *function, uint64_t start, uint64_t end)
{
    if (flags_of(reader, function) & FLAG_WRITES_SP)
        reader->visit(name_of(reader, function), start, end, reader->data);
}

bool go_visit_stack_switches(Cursor section, uint64_t text, GoSwitchVisitor *visit, void *data)
{
    return read_functions(&(GoReader){.section = section, .visit = visit, .data = data}, text, visit_if_switch);
}

/* Since Go 1.26, only the module's own record says where its code starts. */
bool go_table_find(Elf *elf, GElf_Shdr *table, uint64_t *text)
{
    const Elf_Data *word = NULL;
    if (gelf_getshdr(elf_file_section(elf, ".go.module"), table))
        word = elf_getdata_rawchunk(elf, (int64_t)(table->sh_offset + MODULE_TEXT_OFFSET), sizeof *text, ELF_T_BYTE);
    *text = 0;
    if (word)
        memcpy(text, word->d_buf, sizeof *text);
    return gelf_getshdr(elf_file_section(elf, ".gopclntab"), table) ||
           gelf_getshdr(elf_file_section(elf, ".data.rel.ro.gopclntab"), table);
}
