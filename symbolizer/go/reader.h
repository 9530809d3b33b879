/* Reads functions, lines and inlined calls from a Go program's own tables, for when it has no DWARF. */
#pragma once

#include "symbolizer/go/module.h"

/* Appends finished CodeUnits to units. One that is damaged is marked and left empty. */
void go_tables_read(const GoModule *module, unsigned threads, GPtrArray *units);
