/* Finds the tables that every Go program carries for its own stack traces, and that survive stripping.
 * The layouts are those of the runtime's symtab.go, for 64-bit programs from Go 1.18 on. */
#pragma once

#include "symbolizer/elf/input.h"

typedef struct {
    bool has_start_lines; /* from Go 1.20, which also changed the records of functions and inlined calls */
    uint8_t instruction_size;
    uint32_t release; /* 23 for Go 1.23; 0 if unknown */
    uint64_t function_count, text_address;
    /* Each runs from the start of its table to the end of the segment. */
    Cursor names, unit_files, files, pc_tables, functions, function_data;
} GoModule;

/* False if the binary is not such a program. */
bool go_module_find(const ElfInput *binary, GoModule *module);
