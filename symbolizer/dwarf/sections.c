#include "symbolizer/dwarf/sections.h"

#include <string.h>
#include <unistd.h>

/* The largest come first, as they are decompressed in this order. */
static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = ".debug_info",
    [DEBUG_LINE] = ".debug_line",
    [DEBUG_STR] = ".debug_str",
    [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_LINE_STR] = ".debug_line_str",
    [DEBUG_ADDR] = ".debug_addr",
    [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists",
};

enum { NAME_BYTES = 32 };

bool debug_sections_load(DebugSections *sections, ElfInput *input, const char *suffix, GError **error)
{
    char texts[DEBUG_SECTION_COUNT][NAME_BYTES];
    const char *names[DEBUG_SECTION_COUNT];
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        g_snprintf(texts[i], NAME_BYTES, "%s%s", section_names[i], suffix);
        names[i] = texts[i];
    }
    return elf_input_sections(input, names, DEBUG_SECTION_COUNT, sections->parts, error);
}

static const char *name_table(void)
{
    static char table[DEBUG_SECTION_COUNT + 1][NAME_BYTES];
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
            g_strlcpy(table[i + 1], section_names[i], NAME_BYTES);
        g_once_init_leave(&filled, 1);
    }
    return (const char *)table;
}

static bool add_section(Elf *elf, uint32_t type, uint32_t name_offset, Cursor bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf64_Shdr *header = elf64_getshdr(section);
    Elf_Data *data = elf_newdata(section);
    if (!header || !data)
        return false;
    *header = (Elf64_Shdr){.sh_name = name_offset, .sh_type = type, .sh_size = cursor_remaining(&bytes)};
    data->d_buf = (void *)bytes.at;
    data->d_size = header->sh_size;
    return true;
}

/* libdw gets an ELF file that exists only in memory and points at our sections. That is how it comes to read what
 * release 0.188 cannot open (zstd, relocations, a unit's share of a .dwp), and never sees a path to follow. */
static bool describe_sections(Elf *elf, const DebugSections *sections)
{
    Elf64_Ehdr *header = elf64_newehdr(elf);
    if (!header)
        return false;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_shstrndx = 1;
    bool added = add_section(elf, SHT_STRTAB, 0, cursor_new(name_table(), (DEBUG_SECTION_COUNT + 1) * NAME_BYTES));
    for (uint32_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        added &= add_section(elf, SHT_PROGBITS, (i + 1) * NAME_BYTES, sections->parts[i]);
    return added;
}

static G_NORETURN void out_of_memory(void)
{
    g_error("failed to allocate memory for libdw");
}

void debug_handle_open(DebugHandle *handle, const DebugSections *sections)
{
    /* libelf wants an open descriptor, which it leaves alone unless asked to write. */
    *handle = (DebugHandle){.sections = sections, .elf = elf_begin(STDIN_FILENO, ELF_C_WRITE, NULL)};
    if (!handle->elf || !describe_sections(handle->elf, sections))
        out_of_memory();
    handle->dwarf = dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL);
    if (handle->dwarf)
        dwarf_new_oom_handler(handle->dwarf, out_of_memory);
}

void debug_handle_clear(DebugHandle *handle)
{
    g_clear_pointer(&handle->dwarf, dwarf_end);
    g_clear_pointer(&handle->elf, elf_end);
}

bool debug_read_sized(Cursor *cur, size_t size, uint64_t *value)
{
    const uint8_t *bytes;
    *value = 0;
    if (size > sizeof *value || !cursor_take(cur, size, &bytes, NULL))
        return false;
    memcpy(value, bytes, size);
    return true;
}

bool debug_read_item(Cursor section, uint64_t base, uint64_t number, size_t size, uint64_t *value)
{
    return number <= UINT32_MAX && cursor_seek(&section, base, NULL) &&
           cursor_take(&section, number * size, NULL, NULL) && debug_read_sized(&section, size, value);
}

bool debug_read_string_at(Cursor section, uint64_t offset, const char **text)
{
    return cursor_seek(&section, offset, NULL) && cursor_string(&section, text, NULL);
}
