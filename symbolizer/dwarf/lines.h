/* Line tables (DWARF 5, section 6.2). libdw's reader sorts all of a unit's rows together, which mixes the lines of
 * discarded functions, left at address 0, into those of real code; it also keeps every table until the end. */
#pragma once

#include "symbolizer/code_unit.h"
#include "symbolizer/dwarf/sections.h"

typedef struct LineTable LineTable;

/* Reads the header at offset, or returns NULL if it is damaged. comp_dir may be NULL. Files are added to unit. */
LineTable *line_table_open(const DebugSections *sections, uint64_t offset, const char *comp_dir, CodeUnit *unit);
void line_table_free(LineTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineTable, line_table_free)

/* The unit's number for one of the table's files; 0 if there is no such file. */
uint32_t line_table_file(LineTable *table, uint64_t file);

/* Adds the sequences that start within code, the executable sections, to the unit. False if the program is damaged. */
bool line_table_run(LineTable *table, const GArray *code);
