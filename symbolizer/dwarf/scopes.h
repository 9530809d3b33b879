/* Walks a unit's tree of DIEs once, for its functions and inlined calls. */
#pragma once

#include "symbolizer/dwarf/functions.h"
#include "symbolizer/elf/symbols.h"

/* Like debug_ranges_read, but keeps only the ranges that start within code, the executable sections: linkers leave
 * those of discarded functions at address 0, or mark them with -1 or -2. */
bool debug_live_ranges(const RangeContext *context, RangeAttributes *attributes, const GArray *code, GArray *ranges);

/* Adds the scopes and pieces under root to the context's unit. False if the tree is damaged. */
bool debug_scopes_read(UnitContext *context, Dwarf_Die *root, const GArray *code, const ElfSymbols *symbols);
