#include "sampler/runtimes/runtime.h"

#include <string.h>

enum { MAX_SYMBOL_TABLE_BYTES = 32 << 20 };

static bool is_modest(Elf_Scn *section)
{
    GElf_Shdr header;
    return section && gelf_getshdr(section, &header) && header.sh_size <= MAX_SYMBOL_TABLE_BYTES &&
           !(header.sh_flags & SHF_COMPRESSED);
}

bool runtime_visit_symbols(Elf *elf, const char *prefix, size_t size, SymbolVisitor *visit, void *data)
{
    Elf_Scn *section = elf_file_section(elf, ".dynsym");
    GElf_Shdr header;
    if (!is_modest(section) || !gelf_getshdr(section, &header) || !is_modest(elf_getscn(elf, header.sh_link)))
        return false;
    Elf_Data *symbols = elf_getdata(section, NULL), *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
    const char *text = names ? names->d_buf : NULL;
    if (!symbols || !text || !names->d_size || text[names->d_size - 1] != '\0')
        return false;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name + size <= names->d_size &&
            memcmp(text + symbol.st_name, prefix, size) == 0 && visit(text + symbol.st_name, &symbol, data))
            return true;
    }
    return false;
}

static bool keep_symbol(G_GNUC_UNUSED const char *name, const GElf_Sym *symbol, void *kept)
{
    *(GElf_Sym *)kept = *symbol;
    return true;
}

bool runtime_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
    return runtime_visit_symbols(elf, name, strlen(name) + 1, keep_symbol, symbol);
}

bool runtime_read_file(Elf *elf, uint64_t address, void *to, size_t size)
{
    GElf_Phdr part;
    for (int i = 0; gelf_getphdr(elf, i, &part); i++) {
        uint64_t skipped = address - part.p_vaddr;
        if (part.p_type == PT_LOAD && skipped < part.p_filesz && size <= part.p_filesz - skipped) {
            const Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)(part.p_offset + skipped), size, ELF_T_BYTE);
            return data && data->d_buf && memcpy(to, data->d_buf, size);
        }
    }
    return false;
}
