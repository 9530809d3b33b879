#include "symbolizer/dwarf/functions.h"

#include <dwarf.h>

/* A real chain is a copy, its abstract instance and a declaration, with one more link under LTO. */
enum { MAX_ORIGIN_LINKS = 16 };
enum { ATTRIBUTE_GNU_DISCRIMINATOR = 0x2136 }; /* not in dwarf.h */

static Dwarf_Attribute *slot_for(DieAttributes *attributes, unsigned code)
{
    switch (code) {
    case DW_AT_low_pc:
        return &attributes->code.low_pc;
    case DW_AT_high_pc:
        return &attributes->code.high_pc;
    case DW_AT_ranges:
        return &attributes->code.ranges;
    case DW_AT_abstract_origin:
        return &attributes->origin;
    case DW_AT_specification:
        return attributes->origin.valp ? NULL : &attributes->origin;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return &attributes->linkage_name;
    case DW_AT_name:
        return &attributes->name;
    case DW_AT_decl_file:
        return &attributes->decl_file;
    case DW_AT_decl_line:
        return &attributes->decl_line;
    case DW_AT_call_file:
        return &attributes->call_file;
    case DW_AT_call_line:
        return &attributes->call_line;
    case DW_AT_call_column:
        return &attributes->call_column;
    case ATTRIBUTE_GNU_DISCRIMINATOR:
        return &attributes->discriminator;
    default:
        return NULL;
    }
}

static int keep_attribute(Dwarf_Attribute *attribute, void *attributes)
{
    Dwarf_Attribute *slot = slot_for(attributes, attribute->code);
    if (slot)
        *slot = *attribute;
    return DWARF_CB_OK;
}

bool die_attributes_read(DieAttributes *attributes, Dwarf_Die *die)
{
    *attributes = (DieAttributes){0};
    return dwarf_getattrs(die, keep_attribute, attributes, 0) == 1;
}

uint64_t die_number(Dwarf_Attribute *attribute)
{
    Dwarf_Word value;
    return attribute->valp && dwarf_formudata(attribute, &value) == 0 ? value : 0;
}

void unit_context_init(UnitContext *context, CodeUnit *unit, const DebugHandle *main, const DebugHandle *alt)
{
    *context = (UnitContext){
        .unit = unit,
        .main = main,
        .alt = alt,
        .other_lines = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)line_table_free),
        .functions = g_hash_table_new(NULL, NULL),
    };
}

void unit_context_clear(UnitContext *context)
{
    g_hash_table_unref(context->other_lines);
    g_hash_table_unref(context->functions);
}

/* libdw 0.188 follows dwz's own forms into the alt file, but not the standard ones of `dwz -5`. */
static const char *attribute_text(const UnitContext *context, Dwarf_Attribute *attribute)
{
    if (!attribute->valp)
        return NULL;
    if (attribute->form != DW_FORM_strp_sup)
        return dwarf_formstring(attribute);
    uint64_t offset;
    const char *text;
    bool found = context->alt->sections && debug_attribute_raw(&context->ranges, attribute, &offset) &&
                 debug_read_string_at(context->alt->sections->parts[DEBUG_STR], offset, &text);
    return found ? text : NULL;
}

static bool follow(const UnitContext *context, Dwarf_Attribute *reference, Dwarf_Die *die)
{
    if (!reference->valp)
        return false;
    if (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(reference, die) != NULL;
    uint64_t offset;
    return debug_attribute_raw(&context->ranges, reference, &offset) && dwarf_offdie(context->alt->dwarf, offset, die);
}

const char *unit_context_text(const UnitContext *context, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_attr(die, attribute, &found) ? attribute_text(context, &found) : NULL;
}

LineTable *unit_context_lines(UnitContext *context, Dwarf_Die *unit)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(unit->cu);
    const DebugHandle *handle = dwarf == context->alt->dwarf ? context->alt : context->main;
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf != handle->dwarf || !dwarf_attr(unit, DW_AT_stmt_list, &attribute) ||
        dwarf_formudata(&attribute, &offset) != 0)
        return NULL;
    void *start = (void *)((uintptr_t)handle->sections->parts[DEBUG_LINE].start + offset), *table;
    if (!g_hash_table_lookup_extended(context->other_lines, start, NULL, &table)) {
        const char *comp_dir = unit_context_text(context, unit, DW_AT_comp_dir);
        table = line_table_open(handle->sections, offset, comp_dir, context->unit);
        g_hash_table_insert(context->other_lines, start, table);
    }
    return table;
}

static uint32_t declared_file(UnitContext *context, Dwarf_Attribute *file)
{
    LineTable *lines = context->lines;
    Dwarf_Die unit;
    if (file->cu != context->own)
        lines = dwarf_cu_die(file->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ? unit_context_lines(context, &unit)
                                                                                  : NULL;
    return lines ? line_table_file(lines, die_number(file)) : 0;
}

/* Each fact comes from the first DIE along the chain that has it. */
static CodeFunction describe_function(UnitContext *context, DieAttributes attributes)
{
    CodeFunction function = {0};
    const char *plain_name = NULL;
    for (int links = 0; links < MAX_ORIGIN_LINKS; links++) {
        if (!function.name)
            function.name = attribute_text(context, &attributes.linkage_name);
        if (!function.name && !plain_name)
            plain_name = attribute_text(context, &attributes.name);
        if (!function.start_line)
            function.start_line = die_number(&attributes.decl_line);
        if (!function.file && attributes.decl_file.valp)
            function.file = declared_file(context, &attributes.decl_file);
        Dwarf_Die origin;
        if ((function.name && function.start_line && function.file) || !follow(context, &attributes.origin, &origin) ||
            !die_attributes_read(&attributes, &origin))
            break;
    }
    if (!function.name)
        function.name = plain_name;
    return function;
}

uint32_t unit_context_function(UnitContext *context, DieAttributes *attributes)
{
    Dwarf_Die origin;
    bool adds_nothing = !attributes->linkage_name.valp && !attributes->name.valp && !attributes->decl_line.valp &&
                        !attributes->decl_file.valp;
    if (!adds_nothing || !follow(context, &attributes->origin, &origin))
        return code_unit_add_function(context->unit, describe_function(context, *attributes));
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(context->functions, origin.addr));
    if (!number) {
        number = code_unit_add_function(context->unit, describe_function(context, *attributes));
        g_hash_table_insert(context->functions, origin.addr, GUINT_TO_POINTER(number));
    }
    return number;
}
