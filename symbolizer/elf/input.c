#include "symbolizer/elf/input.h"

#include <string.h>
#include <unistd.h>

#include "symbolizer/elf/inflate.h"
#include "symbolizer/intervals.h"
#include "symbolizer/parallel.h"

static const char COPY_AGAIN[] = "copy the file again from where it was built";

/* The kernel's order for a module: code, then the code that it frees after loading, then data. */
static int layout_pass(const char *name, const GElf_Shdr *header)
{
    return !(header->sh_flags & SHF_EXECINSTR) ? 2 : g_str_has_prefix(name, ".init") ? 1 : 0;
}

static void assign_addresses(ElfInput *input)
{
    input->addresses = g_new0(uint64_t, input->section_count);
    uint64_t next = 0;
    for (int pass = 0; pass < 3; pass++) {
        Elf_Scn *section = NULL;
        GElf_Shdr header;
        for (const char *name; (name = elf_file_next_section(input->elf, &section, &header));) {
            if (!(header.sh_flags & SHF_ALLOC) || layout_pass(name, &header) != pass)
                continue;
            uint64_t alignment = MAX(header.sh_addralign, 1);
            next = (next + alignment - 1) / alignment * alignment;
            input->addresses[elf_ndxscn(section)] = input->header.e_type == ET_REL ? next : header.sh_addr;
            next += header.sh_size;
        }
    }
}

static bool check_header(ElfInput *input, GError **error)
{
    gelf_getehdr(input->elf, &input->header);
    if (input->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return error_fail(error, ANNEAL_ERROR_INVALID, "give a file for x86-64 or aarch64",
                          "big-endian ELF files are not supported");
    /* libelf reports a section table that is cut off as no sections. */
    if (elf_getshdrnum(input->elf, &input->section_count) != 0 || (input->header.e_shoff && !input->section_count))
        return error_fail(error, ANNEAL_ERROR_INVALID, COPY_AGAIN, "the ELF file is cut short");
    return true;
}

ElfInput *elf_input_new(const char *name, GBytes *bytes, InputBudget *budget, GError **error)
{
    g_autoptr(ElfInput) input = g_new0(ElfInput, 1);
    input->name = g_strdup(name);
    input->bytes = g_bytes_ref(bytes);
    input->budget = budget;
    input->buffers = g_ptr_array_new_with_free_func(g_free);
    input->elf = elf_file_from_memory(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
    if (!input->elf || !check_header(input, error)) {
        g_prefix_error(error, "%s: ", name);
        return NULL;
    }
    assign_addresses(input);
    return g_steal_pointer(&input);
}

ElfInput *elf_input_open(const char *path, InputBudget *budget, GError **error)
{
    int fd = elf_file_open_path(path, error);
    if (fd < 0)
        return NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);
    close(fd);
    if (!file)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autofree char *name = g_path_get_basename(path);
    return elf_input_new(name, bytes, budget, error);
}

void elf_input_free(ElfInput *input)
{
    if (!input)
        return;
    elf_end(input->elf);
    g_free(input->addresses);
    g_ptr_array_unref(input->buffers);
    g_bytes_unref(input->bytes);
    g_free(input->name);
    g_free(input);
}

bool elf_input_raw(const ElfInput *input, Elf_Scn *section, Cursor *bytes, GError **error)
{
    GElf_Shdr header;
    Cursor file = cursor_from_bytes(input->bytes);
    if (gelf_getshdr(section, &header) && cursor_seek(&file, header.sh_offset, NULL) &&
        cursor_slice(&file, header.sh_size, bytes, NULL))
        return true;
    return error_fail(error, ANNEAL_ERROR_INVALID, COPY_AGAIN, "it lies outside the file");
}

Cursor elf_input_raw_named(const ElfInput *input, const char *name)
{
    Elf_Scn *section = elf_file_section(input->elf, name);
    Cursor bytes;
    return section && elf_input_raw(input, section, &bytes, NULL) ? bytes : cursor_new("", 0);
}

/* Type units come in sections of their own with the same name, before the one that describes code. */
static Elf_Scn *find_section(const ElfInput *input, const char *wanted, bool *is_zdebug)
{
    Elf_Scn *section = NULL, *found = NULL;
    GElf_Shdr header;
    for (const char *name; (name = elf_file_next_section(input->elf, &section, &header));) {
        bool zdebug = g_str_has_prefix(name, ".zdebug") && strcmp(name + 2, wanted + 1) == 0;
        if (header.sh_type == SHT_NOBITS || (!zdebug && strcmp(name, wanted) != 0))
            continue;
        if (!found || !(header.sh_flags & SHF_GROUP)) {
            found = section;
            *is_zdebug = zdebug;
        }
    }
    return found;
}

bool elf_input_has(const ElfInput *input, const char *name)
{
    bool is_zdebug;
    return find_section(input, name, &is_zdebug) != NULL;
}

typedef struct {
    Elf_Scn *section;
    Cursor content;
    Inflation inflation; /* its output is NULL unless the section is compressed */
    bool failed;
} SectionJob;

static bool plan_section(ElfInput *input, const char *name, SectionJob *job, GError **error)
{
    bool is_zdebug = false;
    job->content = cursor_new("", 0);
    job->section = find_section(input, name, &is_zdebug);
    if (!job->section)
        return true;
    GElf_Shdr header;
    if (!elf_input_raw(input, job->section, &job->content, error) || !gelf_getshdr(job->section, &header))
        return false;
    if (!is_zdebug && !(header.sh_flags & SHF_COMPRESSED))
        return true;
    InflateHeader kind = is_zdebug                                       ? INFLATE_ZDEBUG
                         : input->header.e_ident[EI_CLASS] == ELFCLASS64 ? INFLATE_ELF64
                                                                         : INFLATE_ELF32;
    if (!inflate_plan(job->content, kind, &input->budget->inflate_bytes, &job->inflation, error))
        return false;
    g_ptr_array_add(input->buffers, job->inflation.output);
    job->content = cursor_new(job->inflation.output, job->inflation.size);
    return true;
}

static void inflate_section(void *data, size_t number, G_GNUC_UNUSED unsigned worker)
{
    SectionJob *job = ((SectionJob **)data)[number];
    job->failed = !inflate_run(&job->inflation);
}

uint64_t elf_input_symbol_address(const ElfInput *input, const GElf_Sym *symbol)
{
    bool is_relative = input->header.e_type == ET_REL && symbol->st_shndx < MIN(input->section_count, SHN_LORESERVE);
    return symbol->st_value + (is_relative ? input->addresses[symbol->st_shndx] : 0);
}

/* Debug sections use only absolute relocations, apart from those for thread-local variables. */
static size_t relocation_bytes(uint16_t machine, uint32_t type)
{
    if (machine == EM_X86_64)
        return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
    return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
}

static void apply_relocations(const ElfInput *input, Elf_Data *relocations, Elf_Data *symbols, uint8_t *bytes,
                              size_t size)
{
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        size_t width = relocation_bytes(input->header.e_machine, GELF_R_TYPE(relocation.r_info));
        if (relocation.r_offset > size || width > size - relocation.r_offset ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            continue;
        uint64_t value = elf_input_symbol_address(input, &symbol) + (uint64_t)relocation.r_addend;
        memcpy(bytes + relocation.r_offset, &value, width);
    }
}

static bool relocate_section(ElfInput *input, SectionJob *job, GError **error)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    size_t size = cursor_remaining(&job->content);
    while (size > 0 && input->header.e_type == ET_REL && elf_file_next_section(input->elf, &section, &header)) {
        if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) || header.sh_info != elf_ndxscn(job->section))
            continue;
        if (input->header.e_machine != EM_X86_64 && input->header.e_machine != EM_AARCH64)
            return error_fail(error, ANNEAL_ERROR_INVALID, "give the linked program",
                              "object files are supported only for x86-64 and aarch64");
        uint8_t *copy = g_memdup2(job->content.at, size);
        g_ptr_array_add(input->buffers, copy);
        job->content = cursor_new(copy, size);
        apply_relocations(input, elf_getdata(section, NULL), elf_getdata(elf_getscn(input->elf, header.sh_link), NULL),
                          copy, size);
        break;
    }
    return true;
}

static bool fail_in_section(const ElfInput *input, const char *name, GError **error)
{
    g_prefix_error(error, "%s: section %s: ", input->name, name);
    return false;
}

bool elf_input_sections(ElfInput *input, const char *const *names, size_t count, Cursor *contents, GError **error)
{
    g_autofree SectionJob *jobs = g_new0(SectionJob, count);
    g_autoptr(GPtrArray) compressed = g_ptr_array_new();
    for (size_t i = 0; i < count; i++) {
        if (!plan_section(input, names[i], &jobs[i], error))
            return fail_in_section(input, names[i], error);
        if (jobs[i].inflation.output)
            g_ptr_array_add(compressed, &jobs[i]);
    }
    parallel_run(compressed->len, input->budget->threads, inflate_section, compressed->pdata);
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].failed)
            error_set(error, ANNEAL_ERROR_INVALID, COPY_AGAIN, "its compressed data is damaged");
        if (jobs[i].failed || !relocate_section(input, &jobs[i], error))
            return fail_in_section(input, names[i], error);
        contents[i] = jobs[i].content;
    }
    return true;
}

GArray *elf_input_code(const ElfInput *input)
{
    GArray *code = intervals_new();
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while (elf_file_next_section(input->elf, &section, &header)) {
        uint64_t address = input->addresses[elf_ndxscn(section)];
        if ((header.sh_flags & SHF_ALLOC) && (header.sh_flags & SHF_EXECINSTR))
            intervals_add(code, (Interval){.begin = address, .end = address + header.sh_size});
    }
    GElf_Phdr load;
    for (int i = 0; input->section_count == 0 && gelf_getphdr(input->elf, i, &load); i++) {
        if (load.p_type == PT_LOAD && (load.p_flags & PF_X))
            intervals_add(code, (Interval){.begin = load.p_vaddr, .end = load.p_vaddr + load.p_memsz});
    }
    intervals_flatten(code);
    return code;
}
