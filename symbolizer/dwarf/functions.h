/* Finds the name and the declaration of the function that a DIE is a copy of. */
#pragma once

#include "symbolizer/dwarf/lines.h"
#include "symbolizer/dwarf/ranges.h"

/* The attributes that we use, gathered in one pass over a DIE. An absent one has a NULL valp. */
typedef struct {
    RangeAttributes code;
    Dwarf_Attribute origin; /* DW_AT_abstract_origin, else DW_AT_specification */
    Dwarf_Attribute linkage_name, name, decl_file, decl_line;
    Dwarf_Attribute call_file, call_line, call_column, discriminator;
} DieAttributes;

bool die_attributes_read(DieAttributes *attributes, Dwarf_Die *die);
/* 0 if the attribute is absent. */
uint64_t die_number(Dwarf_Attribute *attribute);

/* One thread's view of one unit. Borrows all that it points to. */
typedef struct {
    CodeUnit *unit;
    const DebugHandle *main, *alt;
    Dwarf_CU *own;
    RangeContext ranges;
    LineTable *lines; /* or NULL */
    /* Link-time optimization and dwz leave a function's declaration in another unit, with file numbers of its own. */
    GHashTable *other_lines; /* by where the table starts */
    GHashTable *functions;   /* their numbers, by origin DIE */
} UnitContext;

void unit_context_init(UnitContext *context, CodeUnit *unit, const DebugHandle *main, const DebugHandle *alt);
void unit_context_clear(UnitContext *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnitContext, unit_context_clear)

/* NULL if the DIE has no such attribute, or its text is in an alt file that is missing. */
const char *unit_context_text(const UnitContext *context, Dwarf_Die *die, unsigned attribute);
/* The line table of a unit of the main or alt file; NULL if it has none or it is damaged. */
LineTable *unit_context_lines(UnitContext *context, Dwarf_Die *unit);
/* The unit's number for the function. */
uint32_t unit_context_function(UnitContext *context, DieAttributes *attributes);
