#include "symbolizer/dwarf/reader.h"

#include <dwarf.h>

#include "symbolizer/dwarf/scopes.h"
#include "symbolizer/dwarf/split.h"
#include "symbolizer/parallel.h"

typedef struct {
    DebugHandle main, alt;
} Worker;

typedef struct {
    DebugSections sections, alt_sections;
    bool has_alt;
    GHashTable *splits;
    const GArray *code;
    const ElfSymbols *symbols;
    Worker *workers;
    const GArray *roots; /* the offset of each unit's first DIE */
    CodeUnit **units;
} Reader;

static Worker *open_worker(const Reader *reader, unsigned number)
{
    Worker *worker = &reader->workers[number];
    if (worker->main.sections)
        return worker;
    debug_handle_open(&worker->main, &reader->sections);
    if (reader->has_alt)
        debug_handle_open(&worker->alt, &reader->alt_sections);
    if (worker->main.dwarf && worker->alt.dwarf)
        dwarf_setalt(worker->main.dwarf, worker->alt.dwarf);
    return worker;
}

/* DWARF 5 renamed the attributes that GNU had introduced for split DWARF. */
static uint64_t unit_offset(const RangeContext *ranges, Dwarf_Die *root, unsigned standard, unsigned gnu)
{
    Dwarf_Attribute attribute;
    uint64_t value;
    bool found = dwarf_attr(root, ranges->version >= 5 ? standard : gnu, &attribute) &&
                 debug_attribute_raw(ranges, &attribute, &value);
    return found ? value : 0;
}

static bool read_coverage(const Reader *reader, UnitContext *context, Dwarf_Die *root, bool *is_discarded)
{
    RangeContext *ranges = &context->ranges;
    DieAttributes attributes;
    if (dwarf_cu_info(root->cu, &ranges->version, NULL, NULL, NULL, NULL, &ranges->address_size,
                      &ranges->offset_size) != 0 ||
        !die_attributes_read(&attributes, root))
        return false;
    ranges->info = reader->sections.parts[DEBUG_INFO];
    ranges->addresses = reader->sections.parts[DEBUG_ADDR];
    ranges->addresses_base = unit_offset(ranges, root, DW_AT_addr_base, DW_AT_GNU_addr_base);
    ranges->lists = reader->sections.parts[ranges->version >= 5 ? DEBUG_RNGLISTS : DEBUG_RANGES];
    ranges->lists_base = ranges->version >= 5 ? unit_offset(ranges, root, DW_AT_rnglists_base, 0) : 0;
    RangeAttributes *code = &attributes.code;
    if ((code->low_pc.valp && !debug_attribute_address(ranges, &code->low_pc, &ranges->base_address)) ||
        !debug_live_ranges(ranges, code, reader->code, context->unit->coverage))
        return false;
    *is_discarded = (code->ranges.valp || code->high_pc.valp) && context->unit->coverage->len == 0;
    return true;
}

static bool read_tree(const Reader *reader, UnitContext *context, Dwarf_Die *root)
{
    const char *producer = unit_context_text(context, root, DW_AT_producer);
    if (producer)
        code_unit_set_producer(context->unit, producer);
    return debug_scopes_read(context, root, reader->code, reader->symbols);
}

/* A split unit keeps its skeleton's addresses and line table. */
static void enter_split(RangeContext *ranges, Dwarf_Die *skeleton, const DebugSections *split)
{
    if (ranges->version >= 5) {
        ranges->lists = split->parts[DEBUG_RNGLISTS];
        ranges->lists_base = ranges->offset_size == 8 ? 20 : 12; /* the size of the table's header */
    } else {
        ranges->lists_base = unit_offset(ranges, skeleton, 0, DW_AT_GNU_ranges_base);
    }
    ranges->info = split->parts[DEBUG_INFO];
}

static bool read_split_tree(const Reader *reader, UnitContext *context, Dwarf_Die *skeleton, const char *name)
{
    const char *directory = g_path_is_absolute(name) ? NULL : unit_context_text(context, skeleton, DW_AT_comp_dir);
    context->unit->split_path = g_build_filename(directory ? directory : "", name, NULL);
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    const DebugSections *split = g_hash_table_lookup(reader->splits, &id);
    /* With -fsplit-dwarf-inlining, the skeleton has a brief tree of its own. */
    context->unit->lacks_split = !split;
    if (!split)
        return read_tree(reader, context, skeleton);

    g_auto(DebugHandle) handle;
    debug_handle_open(&handle, split);
    enter_split(&context->ranges, skeleton, split);
    Dwarf_Die root;
    return debug_split_find(&handle, id, &root) && read_tree(reader, context, &root);
}

static bool read_unit(const Reader *reader, const Worker *worker, Dwarf_Off offset, CodeUnit *unit)
{
    Dwarf_Die root;
    if (!dwarf_offdie(worker->main.dwarf, offset, &root))
        return false;
    int tag = dwarf_tag(&root);
    if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
        return tag == DW_TAG_partial_unit || tag == DW_TAG_type_unit;

    g_auto(UnitContext) context;
    unit_context_init(&context, unit, &worker->main, &worker->alt);
    bool is_discarded;
    if (!read_coverage(reader, &context, &root, &is_discarded))
        return false;
    if (is_discarded)
        return true;
    context.lines = unit_context_lines(&context, &root);
    if (context.lines ? !line_table_run(context.lines, reader->code) : dwarf_hasattr(&root, DW_AT_stmt_list))
        return false;
    if (unit->coverage->len == 0 && unit->sequences->len == 0)
        return true;
    const char *split_name =
        unit_context_text(&context, &root, context.ranges.version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    return split_name ? read_split_tree(reader, &context, &root, split_name) : read_tree(reader, &context, &root);
}

static void read_unit_job(void *data, size_t number, unsigned worker)
{
    const Reader *reader = data;
    CodeUnit *unit = code_unit_new();
    Dwarf_Off root = g_array_index(reader->roots, Dwarf_Off, number);
    reader->units[number] = code_unit_finish(unit, read_unit(reader, open_worker(reader, worker), root, unit));
}

static GArray *find_roots(const DebugHandle *handle)
{
    GArray *roots = g_array_new(FALSE, FALSE, sizeof(Dwarf_Off));
    Dwarf_Off offset = 0, next;
    size_t header_size;
    for (; dwarf_next_unit(handle->dwarf, offset, &next, &header_size, NULL, NULL, NULL, NULL, NULL, NULL) == 0 &&
           next > offset;
         offset = next) {
        Dwarf_Off root = offset + header_size;
        g_array_append_val(roots, root);
    }
    /* What is left has no readable header. An offset past the end makes it a damaged unit. */
    Dwarf_Off size = cursor_remaining(&handle->sections->parts[DEBUG_INFO]);
    if (offset != size)
        g_array_append_val(roots, size);
    return roots;
}

bool debug_info_read(const BuildFiles *files, const GArray *code, const ElfSymbols *symbols, GPtrArray *units,
                     GError **error)
{
    Reader reader = {.has_alt = files->alt != NULL, .code = code, .symbols = symbols};
    if (!debug_sections_load(&reader.sections, files->debug, "", error) ||
        (files->alt && !debug_sections_load(&reader.alt_sections, files->alt, "", error)))
        return false;
    g_autoptr(GHashTable) splits = reader.splits = debug_splits_load(files->splits, error);
    if (!splits)
        return false;

    unsigned threads = files->debug->budget->threads;
    g_autofree Worker *workers = reader.workers = g_new0(Worker, threads);
    g_autoptr(GArray) roots = find_roots(&open_worker(&reader, 0)->main);
    reader.roots = roots;
    reader.units = code_units_extend(units, roots->len);
    parallel_run(roots->len, threads, read_unit_job, &reader);
    for (unsigned i = 0; i < threads; i++) {
        debug_handle_clear(&workers[i].main);
        debug_handle_clear(&workers[i].alt);
    }
    return true;
}
