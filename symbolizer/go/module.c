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

/* Every Go program's data holds this mark. 33 bytes after its start comes text such as "go1.23.4". We do not go by
 * section names, which llvm-strip garbles in Go's files. */
static bool find_release(const GArray *loads, Cursor file, uint32_t *release)
{
    static const char mark[] = "\xff Go buildinf:";
    enum { TEXT_OFFSET = 33, TEXT_BYTES = 7 };
    for (guint i = 0; i < loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(loads, GElf_Phdr, i);
        Cursor data;
        if (!(load->p_flags & PF_W) || !bytes_at(loads, file, load->p_vaddr, &data))
            continue;
        const uint8_t *found = memmem(data.at, cursor_remaining(&data), mark, strlen(mark));
        if (!found || data.end - found < TEXT_OFFSET + TEXT_BYTES)
            continue;
        g_autofree char *text = g_strndup((const char *)found + TEXT_OFFSET, TEXT_BYTES);
        *release = g_str_has_prefix(text, "go1.") ? (uint32_t)strtoul(text + strlen("go1."), NULL, 10) : 0;
        return true;
    }
    return false;
}

bool go_module_find(const ElfInput *binary, GoModule *module)
{
    g_autoptr(GArray) loads = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(binary->elf, i, &load); i++) {
        if (load.p_type == PT_LOAD)
            g_array_append_val(loads, load);
    }
    if (!find_release(loads, cursor_from_bytes(binary->bytes), &module->release))
        return false;
    for (guint i = 0; i < loads->len; i++) {
        if (search_segment(binary, loads, &g_array_index(loads, GElf_Phdr, i), module))
            return true;
    }
    return false;
}
