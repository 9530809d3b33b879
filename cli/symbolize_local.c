#include <string.h>

#include "base/log.h"
#include "cli/symbolize.h"
#include "symbolizer/local_index.h"
#include "symbolizer/parallel.h"
#include "symbolizer/sym_check.h"

/* A chunk's answers stay in the processor's cache until they are written. A part repays starting its thread. */
enum { CHUNK_BYTES = 64 << 10, LEAST_PART_BYTES = 8 << 10 };

typedef struct {
    char *path;
    SymIndex *index; /* NULL if the file could not be read */
    SymPrinter *printers[SYMBOLIZE_PARTS];
} Module;

static void module_free(Module *module)
{
    for (size_t i = 0; i < SYMBOLIZE_PARTS; i++)
        sym_printer_free(module->printers[i]);
    sym_index_free(module->index);
    g_free(module->path);
    g_free(module);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)

static void warn_of_gaps(const Module *module)
{
    g_autoptr(GArray) findings = sym_check(sym_index_info(module->index));
    for (guint i = 0; i < findings->len; i++) {
        const SymFinding *finding = &g_array_index(findings, SymFinding, i);
        if (finding->spoils_answers)
            log_message("%s: %s; %s", module->path, finding->cause, finding->remedy);
    }
}

/* Returns a module that knows nothing, as well as an error, if the file cannot be read. */
static Module *module_open(const char *path, const SymbolizeOptions *options, GError **error)
{
    Module *module = g_new(Module, 1);
    module->path = g_strdup(path);
    module->index = local_index_open(path, options->debug, error);
    SymPrintOptions print = options->print;
    print.module = module->path;
    for (size_t i = 0; i < SYMBOLIZE_PARTS; i++)
        module->printers[i] = sym_printer_new(module->index, &print);
    return module;
}

typedef struct {
    const Module *module;
    const char *cuts[SYMBOLIZE_PARTS + 1];
    GString **out;
} Parts;

static void answer_part(void *data, size_t part, G_GNUC_UNUSED unsigned worker)
{
    const Parts *parts = data;
    /* The parts' GStrings lie side by side, and threads that wrote to one cache line would stall each other. */
    GString own = *parts->out[part];
    sym_printer_append_lines(parts->module->printers[part], parts->cuts[part],
                             (size_t)(parts->cuts[part + 1] - parts->cuts[part]), &own);
    *parts->out[part] = own;
}

static bool answer_from_module(void *module, const char *lines, size_t length, GString *out[SYMBOLIZE_PARTS],
                               G_GNUC_UNUSED GError **error)
{
    Parts parts = {.module = module, .cuts = {lines}, .out = out};
    size_t count = CLAMP(length / LEAST_PART_BYTES, 1, SYMBOLIZE_PARTS);
    for (size_t i = 1; i <= count; i++) {
        size_t near = length * i / count;
        const char *newline = memchr(lines + near, '\n', length - near);
        parts.cuts[i] = newline ? newline + 1 : lines + length;
    }
    parallel_run(count, count > 1 ? g_get_num_processors() : 1, answer_part, &parts);
    return true;
}

typedef struct {
    const SymbolizeOptions *options;
    GHashTable *by_path;
} Modules;

/* The sanitizers and pprof name a file on each line, and must get an answer even for one that is gone. */
static const Module *find_module(Modules *modules, const SymRequest *request)
{
    g_autofree char *path = g_strndup(request->module, request->module_length);
    Module *module = g_hash_table_lookup(modules->by_path, path);
    if (module)
        return module;
    g_autoptr(GError) error = NULL;
    module = module_open(path, modules->options, &error);
    g_hash_table_insert(modules->by_path, module->path, module);
    if (error)
        error_report(error);
    return module;
}

static bool answer_from_named_modules(void *data, const char *lines, size_t length, GString *out[SYMBOLIZE_PARTS],
                                      GError **error)
{
    Modules *modules = data;
    for (SymRequest request; sym_request_next(&request, &lines, &length, modules->options->print.style);) {
        if (!request.module)
            return error_fail(error, ANNEAL_ERROR_USAGE,
                              "give --binary FILE or --build-id ID, or start each line with a file",
                              "nothing says which program the addresses belong to");
        sym_printer_append_request(find_module(modules, &request)->printers[0], &request, out[0]);
    }
    return true;
}

bool symbolize_locally(const SymbolizeOptions *options, GError **error)
{
    const char *path = options->binary ? options->binary : options->debug;
    if (!path && options->print.style == SYM_STYLE_ADDR2LINE)
        path = "a.out";
    if (!path) {
        g_autoptr(GHashTable) by_path =
            g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)module_free);
        return symbolize_stream(options, CHUNK_BYTES, answer_from_named_modules, &(Modules){options, by_path}, error);
    }
    g_autoptr(Module) module = module_open(path, options, error);
    if (!module->index)
        return false;
    warn_of_gaps(module);
    return symbolize_stream(options, CHUNK_BYTES, answer_from_module, module, error);
}
