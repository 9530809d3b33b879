/* What a reader (DWARF's or Go's) found out about one part of a program, such as a compilation unit.
 * Files, functions and scopes are numbered from 1 within their unit; 0 means none. */
#pragma once

#include "symbolizer/intervals.h"
#include "symbolizer/sym_index.h"

typedef struct {
    uint32_t file, line, column, discriminator;
} CodePlace;

/* In these three, index_number is the index writer's: what it numbered the item, or 0 so far. */
typedef struct {
    char *path;
    uint32_t index_number;
} CodeFile;

typedef struct {
    const char *name; /* borrowed from the input */
    uint32_t file, start_line;
    uint32_t index_number;
} CodeFunction;

/* One copy of a function's code: its own if parent is 0, else one inlined at `call` in parent. */
typedef struct {
    uint32_t function, parent;
    CodePlace call;
    uint32_t root; /* the outermost scope; code_unit_add_scope sets it */
    uint32_t index_number;
} CodeScope;

/* Holds from its address to the next row's. */
typedef struct {
    uint64_t address;
    uint32_t scope;
    CodePlace place;
} CodeRow;

typedef struct {
    GArray *files, *functions, *scopes;
    GArray *rows;     /* CodeRow; in address order once finished */
    GArray *coverage; /* Interval: the addresses that the unit answers for */
    GArray *pieces;   /* Interval: value is a function, extra whether calls land on begin */

    SymCompiler compiler;
    uint32_t compiler_major;
    bool is_assembly, has_discriminators, is_damaged;
    char *split_path; /* the .dwo file that the unit names, or NULL */
    bool lacks_split; /* that file was not given */

    /* Until finished. */
    GArray *scope_ranges, *sequences;
    uint32_t sequence_start;
} CodeUnit;

CodeUnit *code_unit_new(void);
void code_unit_free(CodeUnit *unit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeUnit, code_unit_free)

/* Each returns the new item's number. A scope's parent must have been added before it. */
uint32_t code_unit_take_file(CodeUnit *unit, char *path);
uint32_t code_unit_add_function(CodeUnit *unit, CodeFunction function);
uint32_t code_unit_add_scope(CodeUnit *unit, CodeScope scope);

/* Where ranges overlap, the first function wins (the linker kept that copy), and within it the last scope. */
void code_unit_add_scope_range(CodeUnit *unit, uint32_t scope, uint64_t begin, uint64_t end);

/* A sequence is a run of lines at rising addresses. Where sequences overlap, the first wins. */
void code_unit_add_line(CodeUnit *unit, uint64_t address, CodePlace place);
void code_unit_end_sequence(CodeUnit *unit, uint64_t address);

/* Joins lines and scopes into rows. A unit with no coverage gets that of its sequences. Takes unit, and returns it or,
 * unless it was read whole, an empty one that is marked as damaged. */
CodeUnit *code_unit_finish(CodeUnit *unit, bool was_read_whole);

/* Makes room for more units, and returns the first of the new places. */
CodeUnit **code_units_extend(GPtrArray *units, size_t count);

/* The number of rows that start at or before address. */
size_t code_rows_up_to(const CodeRow *rows, size_t count, uint64_t address);

/* Reads a compiler and its release from DW_AT_producer. */
void code_unit_set_producer(CodeUnit *unit, const char *producer);
