/* Finds the parts of an ELF file that say how to unwind it, and fills in the code that linkers leave undescribed. */
#include <string.h>
#include <unistd.h>

#include "base/elf_file.h"
#include "sampler/unwind/readers.h"

enum {
    ENTRY_CODE_BYTES = 80, /* of the dynamic linker's _start, which has no FDE */
    PLT_ENTRY_BYTES = 16,
    PLT_HEADER_PUSH_BYTES = 6,
    PLT_ENTRY_PUSHED_AT = 11,
};

typedef void Reader(Cursor bytes, uint64_t address, UnwindTable *table);

static void read_part(int fd, uint64_t offset, uint64_t size, Reader *reader, uint64_t address, UnwindTable *table)
{
    size = MIN(size, MAX_SECTION_BYTES);
    g_autofree void *bytes = g_try_malloc(size);
    ssize_t got = bytes ? pread(fd, bytes, size, (off_t)offset) : 0;
    if (got > 0)
        reader(cursor_new(bytes, got), address, table);
}

static bool find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Scn *section = elf_file_section(elf, name);
    return section && gelf_getshdr(section, header);
}

/* For a file with no section headers. */
static void read_by_segments(Elf *elf, int fd, UnwindTable *table)
{
    GElf_Phdr part;
    uint64_t address = 0;
    for (int i = 0; !address && gelf_getphdr(elf, i, &part); i++) {
        uint8_t header[12];
        if (part.p_type == PT_GNU_EH_FRAME && pread(fd, header, sizeof header, (off_t)part.p_offset) == sizeof header)
            address = eh_frame_find(cursor_new(header, sizeof header), part.p_vaddr);
    }
    for (int i = 0; address && gelf_getphdr(elf, i, &part); i++) {
        uint64_t skipped = address - part.p_vaddr;
        if (part.p_type == PT_LOAD && skipped < part.p_filesz) {
            read_part(fd, part.p_offset + skipped, part.p_filesz - skipped, eh_frame_read, address, table);
            return;
        }
    }
}

/* lld and mold write no FDEs for these. Only the usual lazy PLT, whose header starts with a push, moves the stack. */
static void describe_plt(Elf *elf, int fd, const char *name, UnwindTable *table)
{
    GElf_Shdr plt;
    uint8_t code[2];
    if (!find_section(elf, name, &plt) || unwind_table_covers(table, plt.sh_addr, plt.sh_size) ||
        pread(fd, code, sizeof code, (off_t)plt.sh_offset) != sizeof code)
        return;
    UnwindRule rule = {.kind = RULE_REGISTER, .base = DWARF_RSP, .offset = 8};
    if (memcmp(code, "\xff\x35", sizeof code) == 0 && plt.sh_size > PLT_ENTRY_BYTES) {
        rule.offset = 16;
        unwind_table_add(table, plt.sh_addr, rule);
        rule.offset = 24;
        unwind_table_add(table, plt.sh_addr + PLT_HEADER_PUSH_BYTES, rule);
        rule = (UnwindRule){.kind = RULE_PLT, .base = DWARF_RSP, .offset = 8, .extra = PLT_ENTRY_PUSHED_AT};
        unwind_table_add(table, plt.sh_addr + PLT_ENTRY_BYTES, rule);
    } else {
        unwind_table_add(table, plt.sh_addr, rule);
    }
    unwind_table_end(table, plt.sh_addr + plt.sh_size);
}

static void describe_entry(Elf *elf, UnwindTable *table)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || !header.e_entry)
        return;
    uint64_t size = ENTRY_CODE_BYTES;
    while (size && unwind_table_covers(table, header.e_entry, size))
        size = size > 8 ? size - 8 : 0;
    if (size) {
        unwind_table_add(table, header.e_entry, (UnwindRule){.kind = RULE_ROOT});
        unwind_table_end(table, header.e_entry + size);
    }
}

UnwindTable *unwind_table_compile(int fd, const ElfImage *image)
{
    static const char *const plts[] = {".plt", ".plt.got", ".plt.sec", ".iplt"};
    UnwindTable *table = unwind_table_new(image);
    g_autoptr(Elf) elf = image->machine == EM_X86_64 ? elf_file_from_fd(fd, NULL) : NULL;
    if (!elf)
        return table;
    GElf_Shdr header;
    if (find_section(elf, ".eh_frame", &header))
        read_part(fd, header.sh_offset, header.sh_size, eh_frame_read, header.sh_addr, table);
    else
        read_by_segments(elf, fd, table);
    uint64_t go_text;
    if (go_table_find(elf, &header, &go_text))
        read_part(fd, header.sh_offset, header.sh_size, go_frames_read, go_text, table);
    for (size_t i = 0; i < G_N_ELEMENTS(plts); i++)
        describe_plt(elf, fd, plts[i], table);
    describe_entry(elf, table);
    unwind_table_finish(table);
    return table;
}
