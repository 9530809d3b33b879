#include "symbolizer/dwarf/scopes.h"

#include <dwarf.h>

enum { MAX_TREE_DEPTH = 2048 };

typedef struct {
    UnitContext *context;
    const GArray *code;
    const ElfSymbols *symbols;
    bool types_hold_code; /* C++ defines a local class's methods inside it, and Rust all of a type's */
    GArray *ranges;       /* of the DIE in hand */
} Walk;

bool debug_live_ranges(const RangeContext *context, RangeAttributes *attributes, const GArray *code, GArray *ranges)
{
    if (!debug_ranges_read(context, attributes, g_array_set_size(ranges, 0)))
        return false;
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++) {
        if (intervals_find(code, intervals_at(ranges, i)->begin))
            *intervals_at(ranges, kept++) = *intervals_at(ranges, i);
    }
    if (kept < ranges->len)
        g_array_set_size(ranges, kept);
    return true;
}

/* Compilers may list a function's cold range first, so the symbols tell which one is entered. */
static guint entry_range(const Walk *walk)
{
    guint first_unnamed = G_MAXUINT;
    for (guint i = 0; walk->ranges->len > 1 && i < walk->ranges->len; i++) {
        const ElfSymbol *symbol = elf_symbols_at(walk->symbols, intervals_at(walk->ranges, i)->begin);
        if (symbol && !elf_symbol_cold_suffix(symbol->name))
            return i;
        if (!symbol)
            first_unnamed = MIN(first_unnamed, i);
    }
    return first_unnamed == G_MAXUINT ? 0 : first_unnamed;
}

static uint32_t add_scope(Walk *walk, DieAttributes *attributes, uint32_t parent)
{
    UnitContext *context = walk->context;
    CodeScope scope = {.function = unit_context_function(context, attributes), .parent = parent};
    if (parent) {
        bool has_file = context->lines && attributes->call_file.valp;
        scope.call = (CodePlace){has_file ? line_table_file(context->lines, die_number(&attributes->call_file)) : 0,
                                 die_number(&attributes->call_line), die_number(&attributes->call_column),
                                 die_number(&attributes->discriminator)};
    }
    uint32_t number = code_unit_add_scope(context->unit, scope);
    guint entry = parent ? 0 : entry_range(walk);
    for (guint i = 0; i < walk->ranges->len; i++) {
        const Interval *range = intervals_at(walk->ranges, i);
        code_unit_add_scope_range(context->unit, number, range->begin, range->end);
        if (!parent)
            intervals_add(context->unit->pieces,
                          (Interval){range->begin, range->end, .value = scope.function, .extra = i == entry});
    }
    return number;
}

/* Moves *scope from the one around the DIE to the one around its children. */
static bool enter_function(Walk *walk, Dwarf_Die *die, bool is_inlined, uint32_t *scope)
{
    /* What is inlined into a discarded function is discarded too, wherever its addresses seem to lie. */
    uint32_t parent = is_inlined ? *scope : 0;
    *scope = 0;
    if (is_inlined ? !parent : !dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
        return true;
    DieAttributes attributes;
    if (!die_attributes_read(&attributes, die) ||
        !debug_live_ranges(&walk->context->ranges, &attributes.code, walk->code, walk->ranges))
        return false;
    if (is_inlined || walk->ranges->len > 0)
        *scope = add_scope(walk, &attributes, parent);
    return true;
}

static bool may_hold_code(const Walk *walk, int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
        return true;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return walk->types_hold_code;
    default:
        return false;
    }
}

/* Sets *end just past the children, or to NULL if that is not known. Without it, finding the parent's sibling would
 * parse them all again: clang writes no DW_AT_sibling. */
static bool walk_children(Walk *walk, Dwarf_Die *parent, uint32_t scope, int depth, uint8_t **end)
{
    *end = NULL;
    Dwarf_Die die;
    int status = dwarf_child(parent, &die);
    while (status == 0 && depth < MAX_TREE_DEPTH) {
        int tag = dwarf_tag(&die);
        uint32_t inner = scope;
        uint8_t *after = NULL;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            !enter_function(walk, &die, tag == DW_TAG_inlined_subroutine, &inner))
            return false;
        if (may_hold_code(walk, tag) && !walk_children(walk, &die, inner, depth + 1, &after))
            return false;

        /* At the last sibling, libdw leaves next.addr at the zero that ends the list. */
        Dwarf_Die next = {.addr = after, .cu = die.cu};
        if (after && after < walk->context->ranges.info.end)
            status = *after == 0;
        else
            status = dwarf_siblingof(&die, &next);
        if (status == 1 && next.addr)
            *end = (uint8_t *)next.addr + 1;
        die = next;
    }
    return status == 1;
}

static bool is_c(uint64_t language)
{
    enum { LANG_C17 = 0x2c };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANG_C17 || language == DW_LANG_Go;
}

bool debug_scopes_read(UnitContext *context, Dwarf_Die *root, const GArray *code, const ElfSymbols *symbols)
{
    Dwarf_Attribute attribute;
    uint64_t language = dwarf_attr(root, DW_AT_language, &attribute) ? die_number(&attribute) : 0;
    context->unit->is_assembly = language == DW_LANG_Mips_Assembler;
    context->own = root->cu;
    g_autoptr(GArray) ranges = intervals_new();
    Walk walk = {context, code, symbols, .types_hold_code = !is_c(language), .ranges = ranges};
    uint8_t *end;
    return walk_children(&walk, root, 0, 0, &end);
}
