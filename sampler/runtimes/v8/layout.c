#include "sampler/runtimes/v8/layout.h"

#include <string.h>

#include "sampler/runtimes/runtime.h"

#define PREFIX "v8dbg_"

/* Not all that we read has a constant, so only the versions from the first that was tested to the last will do. */
enum { OLDEST_VERSION = 1103, NEWEST_VERSION = 1406 };

#define VARIES(name, field) {name, offsetof(V8Layout, field), 0}
#define FIXED(name, value) {name, -1, value}

/* A name that ends in two underscores goes on with a C++ type, which changes from version to version. */
static const struct {
    const char *name;
    ptrdiff_t field;
    int32_t value;
} constants[] = {
    VARIES("class_JSFunction__shared__", facts.function_shared),
    VARIES("class_SharedFunctionInfo__name_or_scope_info__", facts.shared_name),
    VARIES("class_SharedFunctionInfo__script", facts.shared_script),
    VARIES("class_SharedFunctionInfo__flags__", facts.shared_flags),
    VARIES("type_SharedFunctionInfo__", facts.shared_type),
    VARIES("frametype_IrregexpFrame", facts.regexp_frame),
    VARIES("frametype_WasmFrame", facts.wasm_frame),
    VARIES("type_ScopeInfo__", scope_type),
    VARIES("type_Script__", script_type),
    VARIES("scopeinfo_idx_first_vars", scope_first_local),
    FIXED("TaggedSizeLog2", 3),
    FIXED("SmiShiftSize", 31),
    FIXED("off_fp_function", -16),
    FIXED("off_fp_context_or_frame_type", -8),
    FIXED("class_Map__instance_type__", V8_MAP_TYPE),
    FIXED("class_Script__source__", 8),
    FIXED("class_Script__name__", 16),
    FIXED("class_Script__line_ends__", 56),
    FIXED("class_String__length__", 12),
    FIXED("class_SeqOneByteString__chars__", 16),
    FIXED("scopeinfo_idx_ncontextlocals", 2),
};

enum { CONSTANTS = G_N_ELEMENTS(constants) };

typedef struct {
    Elf *elf;
    int32_t values[CONSTANTS];
    bool is_found[CONSTANTS];
} Search;

static bool take_constant(const char *name, const GElf_Sym *symbol, void *data)
{
    Search *search = data;
    for (size_t i = 0; i < CONSTANTS; i++) {
        if (g_str_has_prefix(name + strlen(PREFIX), constants[i].name))
            search->is_found[i] = runtime_read_file(search->elf, symbol->st_value, &search->values[i], sizeof(int32_t));
    }
    return false;
}

static int32_t read_number(Elf *elf, const char *name)
{
    GElf_Sym symbol;
    int32_t number;
    bool ok =
        runtime_find_symbol(elf, name, &symbol) && runtime_read_file(elf, symbol.st_value, &number, sizeof number);
    return ok ? number : 0;
}

static bool fits(const V8Layout *layout)
{
    const V8Facts *facts = &layout->facts;
    const int32_t offsets[] = {facts->function_shared, facts->shared_name, facts->shared_script, facts->shared_flags};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        if (offsets[i] <= 0 || offsets[i] >= V8_SHARED_BYTES || offsets[i] % 8)
            return false;
    }
    return MAX(facts->shared_name, facts->shared_script) < facts->shared_flags &&
           (layout->scope_first_local == 3 || layout->scope_first_local == 5);
}

bool v8_layout_read(Elf *elf, V8Layout *layout, GError **error)
{
    Search search = {.elf = elf};
    runtime_visit_symbols(elf, PREFIX, strlen(PREFIX), take_constant, &search);
    if (!memchr(search.is_found, true, sizeof search.is_found))
        return false;
    int64_t major = read_number(elf, "_ZN2v88internal7Version6major_E");
    int64_t minor = read_number(elf, "_ZN2v88internal7Version6minor_E");
    if (major * 100 + minor < OLDEST_VERSION || major * 100 + minor > NEWEST_VERSION)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL,
                          "V8 %d.%d is not known; Node.js 20 to 26 are, and others can run with --perf-basic-prof",
                          (int)major, (int)minor);
    bool is_usual = true;
    for (size_t i = 0; i < CONSTANTS; i++) {
        is_usual &= search.is_found[i] && (constants[i].field >= 0 || search.values[i] == constants[i].value);
        if (constants[i].field >= 0)
            memcpy((char *)layout + constants[i].field, &search.values[i], sizeof(int32_t));
    }
    return (is_usual && fits(layout)) ||
           error_fail(error, ANNEAL_ERROR_INVALID, NULL,
                      "this build of V8 %d.%d has an unknown layout, as with compressed pointers", (int)major,
                      (int)minor);
}
