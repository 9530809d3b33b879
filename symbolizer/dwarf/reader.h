/* Reads a build's DWARF, its units in parallel. */
#pragma once

#include "symbolizer/elf/build_files.h"
#include "symbolizer/elf/symbols.h"

/* Appends a finished CodeUnit to units for each compilation unit. A damaged unit is marked and left empty, so that it
 * does not cost the rest their symbols. code holds the executable sections. */
bool debug_info_read(const BuildFiles *files, const GArray *code, const ElfSymbols *symbols, GPtrArray *units,
                     GError **error);
