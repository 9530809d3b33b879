#include "symbolizer/elf/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "symbolizer/elf/inflate.h"
#include "symbolizer/intervals.h"

typedef struct {
    const ElfInput *input;
    Elf_Data *entries; /* NULL if there is no such table */
    size_t names;
} SymbolTable;

static SymbolTable find_table(const ElfInput *input, uint32_t type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while (elf_file_next_section(input->elf, &section, &header)) {
        if (header.sh_type == type)
            return (SymbolTable){input, elf_getdata(section, NULL), header.sh_link};
    }
    return (SymbolTable){.input = input};
}

static size_t table_bytes(SymbolTable table)
{
    return table.entries ? table.entries->d_size : 0;
}

static bool can_name_code(const ElfInput *input, const GElf_Sym *symbol, const char *name)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    /* Arm and RISC-V mark the start of code and data with "$x" and "$d". */
    bool is_mark = name[0] == '$' && type == STT_NOTYPE && input->header.e_machine != EM_X86_64;
    bool is_defined = symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && symbol->st_shndx != SHN_COMMON;
    return *name && is_defined && !is_mark &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE || type == STT_OBJECT);
}

static void add_table(ElfSymbols *symbols, SymbolTable table, const GArray *code)
{
    const char *file = NULL;
    GElf_Sym entry;
    for (int i = 0; table.entries && gelf_getsym(table.entries, i, &entry); i++) {
        const char *name = elf_strptr(table.input->elf, table.names, entry.st_name);
        if (!name)
            continue;
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            file = name;
        symbols->has_fs_discriminators |= strcmp(name, "__llvm_fs_discriminator__") == 0;
        uint64_t address = elf_input_symbol_address(table.input, &entry);
        if (!can_name_code(table.input, &entry, name) || !intervals_find(code, address))
            continue;
        ElfSymbol symbol = {address, address + MIN(entry.st_size, UINT64_MAX - address), name,
                            GELF_ST_BIND(entry.st_info) == STB_LOCAL ? file : NULL};
        g_array_append_val(symbols->sorted, symbol);
    }
}

static bool add_mini_debug_info(ElfSymbols *symbols, const ElfInput *input, const GArray *code, GError **error)
{
    Cursor stream = elf_input_raw_named(input, ".gnu_debugdata");
    if (cursor_at_end(&stream))
        return true;
    g_autoptr(GBytes) bytes = inflate_xz(stream, &input->budget->inflate_bytes, error);
    symbols->mini_debug_info = bytes ? elf_input_new("its content", bytes, input->budget, error) : NULL;
    if (!symbols->mini_debug_info) {
        g_prefix_error(error, "%s: section .gnu_debugdata: ", input->name);
        return false;
    }
    add_table(symbols, find_table(symbols->mini_debug_info, SHT_SYMTAB), code);
    return true;
}

static int compare_begins(gconstpointer a, gconstpointer b)
{
    const ElfSymbol *left = a, *right = b;
    return (left->begin > right->begin) - (left->begin < right->begin);
}

static int compare_extents(gconstpointer a, gconstpointer b)
{
    const ElfSymbol *left = a, *right = b;
    return left->begin != right->begin ? compare_begins(a, b) : (left->end > right->end) - (left->end < right->end);
}

/* As llvm-symbolizer does: the largest and then the last symbol at an address wins, and one with no size runs up to
 * the next. Unlike there, none runs out of its section, which would give the PLT the name "_init". */
static void make_disjoint(GArray *sorted, const GArray *code)
{
    g_array_sort(sorted, compare_extents);
    ElfSymbol *symbols = (ElfSymbol *)sorted->data;
    guint kept = 0;
    for (guint i = 0; i < sorted->len; i++) {
        ElfSymbol symbol = symbols[i];
        uint64_t next = i + 1 < sorted->len ? symbols[i + 1].begin : UINT64_MAX;
        if (next == symbol.begin)
            continue;
        uint64_t limit = MIN(next, intervals_find(code, symbol.begin)->end);
        symbol.end = symbol.end == symbol.begin ? limit : MIN(symbol.end, limit);
        symbols[kept++] = symbol;
    }
    g_array_set_size(sorted, kept);
}

ElfSymbols *elf_symbols_read(const ElfInput *main, const ElfInput *debug, const GArray *code, GError **error)
{
    g_autoptr(ElfSymbols) symbols = g_new0(ElfSymbols, 1);
    symbols->sorted = g_array_new(FALSE, FALSE, sizeof(ElfSymbol));
    SymbolTable own = find_table(main, SHT_SYMTAB), separate = find_table(debug, SHT_SYMTAB);
    if (own.entries || separate.entries) {
        add_table(symbols, table_bytes(own) > table_bytes(separate) ? own : separate, code);
    } else {
        if (!add_mini_debug_info(symbols, main, code, error))
            return NULL;
        add_table(symbols, find_table(main, SHT_DYNSYM), code);
    }
    make_disjoint(symbols->sorted, code);
    return g_steal_pointer(&symbols);
}

void elf_symbols_free(ElfSymbols *symbols)
{
    if (!symbols)
        return;
    g_array_unref(symbols->sorted);
    elf_input_free(symbols->mini_debug_info);
    g_free(symbols);
}

const ElfSymbol *elf_symbols_at(const ElfSymbols *symbols, uint64_t address)
{
    ElfSymbol key = {.begin = address};
    return symbols->sorted->len ? bsearch(&key, symbols->sorted->data, symbols->sorted->len, sizeof key, compare_begins)
                                : NULL;
}

const char *elf_symbol_cold_suffix(const char *name)
{
    /* GCC's, clang's and BOLT's, each of which may be followed by a number. */
    static const char *const suffixes[] = {".cold", ".warm", ".__part", ".eh"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        const char *found = g_strrstr(name, suffixes[i]), *rest = found ? found + strlen(suffixes[i]) : NULL;
        if (found && found != name && (!*rest || (*rest == '.' && g_ascii_isdigit(rest[1]))))
            return found;
    }
    return NULL;
}
