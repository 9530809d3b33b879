#include "symbolizer/go/module.h"

#include <stdlib.h>
#include <string.h>

static const uint32_t MAGIC_1_18 = 0xfffffff0, MAGIC_1_20 = 0xfffffff1;

/* Positions of 64-bit words in the table's header and in the runtime's moduledata. */
enum { HEADER_FUNCTION_COUNT = 1, HEADER_NAMES = 4, HEADER_UNIT_FILES, HEADER_FILES, HEADER_PC, HEADER_FUNCTIONS };
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FUNCTION_DATA_1_18 = 38, MODULE_FUNCTION_DATA = 40, MODULE_WORDS };

/* The file's bytes from an address to the end of its segment. */
static bool bytes_at(const GArray *loads, Cursor file, uint64_t address, Cursor *bytes)
{
    for (guint i = 0; i < loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(loads, GElf_Phdr, i);
        uint64_t skipped = address - load->p_vaddr;
        if (skipped < load->p_filesz)
            return cursor_seek(&file, load->p_offset + skipped, NULL) &&
                   cursor_slice(&file, load->p_filesz - skipped, bytes, NULL);
    }
    return false;
}

/* lld leaves a position-independent program's pointers to the loader. */
static void apply_relative_relocations(const ElfInput *binary, uint64_t address, uint64_t *words, size_t count)
{
    Elf_Data *relocations = elf_getdata(elf_file_section(binary->elf, ".rela.dyn"), NULL);
    uint32_t relative = binary->header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    GElf_Rela relocation;
    for (int i = 0; relocations && gelf_getrela(relocations, i, &relocation); i++) {
        uint64_t word = (relocation.r_offset - address) / sizeof *words;
        if (GELF_R_TYPE(relocation.r_info) == relative && word < count)
            words[word] = (uint64_t)relocation.r_addend;
    }
}

static bool table_at(Cursor table, uint64_t offset, Cursor *part)
{
    return cursor_seek(&table, offset, NULL) && cursor_slice(&table, cursor_remaining(&table), part, NULL);
}

/* moduledata starts with pointers to the header and to the names, and the header says how far apart they are. */
static bool read_module(const GArray *loads, Cursor file, const uint64_t *words, GoModule *module)
{
    Cursor table;
    uint64_t header[HEADER_FUNCTIONS + 1];
    if (words[MODULE_NAMES] - words[0] > 4096 || !bytes_at(loads, file, words[0], &table) ||
        cursor_remaining(&table) < sizeof header)
        return false;
    memcpy(header, table.at, sizeof header);
    uint32_t magic = (uint32_t)header[0];
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || table.at[7] != sizeof *words ||
        words[0] + header[HEADER_NAMES] != words[MODULE_NAMES])
        return false;

    module->has_start_lines = magic == MAGIC_1_20;
    module->instruction_size = table.at[6];
    module->function_count = header[HEADER_FUNCTION_COUNT];
    module->text_address = words[MODULE_TEXT];
    return table_at(table, header[HEADER_NAMES], &module->names) &&
           table_at(table, header[HEADER_UNIT_FILES], &module->unit_files) &&
           table_at(table, header[HEADER_FILES], &module->files) &&
           table_at(table, header[HEADER_PC], &module->pc_tables) &&
           table_at(table, header[HEADER_FUNCTIONS], &module->functions) &&
           module->function_count < cursor_remaining(&module->functions) / 8 &&
           bytes_at(loads, file, words[module->has_start_lines ? MODULE_FUNCTION_DATA : MODULE_FUNCTION_DATA_1_18],
                    &module->function_data);
}

/* Neither table has a section of its own in every release and link mode, so we search the writable data. */
static bool search_segment(const ElfInput *binary, const GArray *loads, const GElf_Phdr *load, GoModule *module)
{
    uint64_t address = load->p_vaddr + -load->p_vaddr % 8;
    Cursor file = cursor_from_bytes(binary->bytes), data;
    if (!(load->p_flags & PF_W) || !bytes_at(loads, file, address, &data))
        return false;
    size_t count = cursor_remaining(&data) / sizeof(uint64_t);
    g_autofree uint64_t *words = g_memdup2(data.at, count * sizeof *words);
    apply_relative_relocations(binary, address, words, count);
    for (size_t i = 0; i + MODULE_WORDS <= count; i++) {
        if (read_module(loads, file, words + i, module))
            return true;
    }
    return false;
}

/* .go.buildinfo has a 32-byte header, then the version's length in a byte, then text such as "go1.23.4". */
static uint32_t read_release(Cursor info)
{
    const uint8_t *text;
    char version[8] = {0};
    if (!cursor_seek(&info, 33, NULL) || !cursor_take(&info, sizeof version - 1, &text, NULL))
        return 0;
    memcpy(version, text, sizeof version - 1);
    return g_str_has_prefix(version, "go1.") ? (uint32_t)strtoul(version + strlen("go1."), NULL, 10) : 0;
}

bool go_module_find(const ElfInput *binary, GoModule *module)
{
    Cursor info = elf_input_raw_named(binary, ".go.buildinfo");
    if (cursor_at_end(&info))
        return false;
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(binary->elf, i, &load); i++) {
        if (load.p_type == PT_LOAD)
            g_array_append_val(loads, load);
    }
    module->release = read_release(info);
    for (guint i = 0; i < loads->len; i++) {
        if (search_segment(binary, loads, &g_array_index(loads, GElf_Phdr, i), module))
            return true;
    }
    return false;
}
