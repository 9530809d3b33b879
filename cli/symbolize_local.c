#include <string.h>

#include "base/log.h"
#include "cli/symbolize.h"
#include "symbolizer/local_index.h"
#include "symbolizer/sym_check.h"

/* Small enough for the answers to stay in the processor's cache until they are written. */
enum { CHUNK_BYTES = 16384 };
/* More would only wait to write. */
enum { MAX_THREADS = 4 };

typedef struct {
    char *path;
    SymIndex *index; /* NULL if the file could not be read */
    SymPrinter *printers[MAX_THREADS];
} Module;

static void module_free(Module *module)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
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
    module->index = local_index_open_for_lookups(path, options->debug, error);
    SymPrintOptions print = options->print;
    print.module = module->path;
    for (size_t i = 0; i < MAX_THREADS; i++)
        module->printers[i] = sym_printer_new(module->index, &print);
    return module;
}

static bool answer_from_module(void *module, unsigned worker, const char *lines, size_t length, GString *out,
                               G_GNUC_UNUSED GError **error)
{
    sym_printer_append_lines(((Module *)module)->printers[worker], lines, length, out);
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

static bool answer_from_named_modules(void *data, unsigned worker, const char *lines, size_t length, GString *out,
                                      GError **error)
{
    Modules *modules = data;
    for (SymRequest request; sym_request_next(&request, &lines, &length, modules->options->print.style);) {
        if (!request.module)
            return error_fail(error, ANNEAL_ERROR_USAGE,
                              "give --binary FILE or --build-id ID, or start each line with a file",
                              "nothing says which program the addresses belong to");
        sym_printer_append_request(find_module(modules, &request)->printers[worker], &request, out);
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
        Answerer answerer = {answer_from_named_modules, &(Modules){options, by_path}, CHUNK_BYTES, 1};
        return symbolize_stream(options, &answerer, error);
    }
    g_autoptr(Module) module = module_open(path, options, error);
    if (!module->index)
        return false;
    warn_of_gaps(module);
    Answerer answerer = {answer_from_module, module, CHUNK_BYTES, MIN(g_get_num_processors(), MAX_THREADS)};
    return symbolize_stream(options, &answerer, error);
}
