#include "symbolizer/index_build.h"

#include "base/elf_identity.h"
#include "symbolizer/dwarf/reader.h"
#include "symbolizer/go/reader.h"
#include "symbolizer/index/writer.h"

static bool describes_go(const GPtrArray *units)
{
    for (guint i = 0; i < units->len; i++) {
        if (((const CodeUnit *)units->pdata[i])->compiler == SYM_COMPILER_GO)
            return true;
    }
    return false;
}

static bool read_pseudo_probes(const BuildFiles *files, IndexContent *content, GError **error)
{
    static const char *const names[] = {".pseudo_probe", ".pseudo_probe_desc"};
    ElfInput *holder = elf_input_has(files->debug, names[0]) ? files->debug : files->main;
    return elf_input_sections(holder, names, G_N_ELEMENTS(names), content->sections, error);
}

bool index_build(const GPtrArray *inputs, FILE *out, GError **error)
{
    g_auto(BuildFiles) files = {0};
    if (!build_files_sort(&files, inputs, error))
        return false;
    unsigned threads = files.main->budget->threads;
    g_autoptr(GArray) code = elf_input_code(files.debug);
    g_autoptr(ElfSymbols) symbols = elf_symbols_read(files.main, files.debug, code, error);
    g_autoptr(GPtrArray) units = g_ptr_array_new_with_free_func((GDestroyNotify)code_unit_free);
    if (!symbols || !debug_info_read(&files, code, symbols, units, error))
        return false;
    GoModule module;
    if (files.binary && !describes_go(units) && go_module_find(files.binary, &module))
        go_tables_read(&module, threads, units);

    IndexContent content = {
        .header = {.id = files.id, .missing_alt = files.missing_alt, .machine = files.main->header.e_machine},
        .units = units,
        .symbols = symbols,
    };
    content.header.flags |= symbols->has_fs_discriminators ? FLAG_FS_DISCRIMINATORS : 0;
    content.header.flags |= elf_identity_is_bolt_output(files.main->elf) ? FLAG_BOLT_OUTPUT : 0;
    return read_pseudo_probes(&files, &content, error) && index_write(&content, threads, out, error);
}
