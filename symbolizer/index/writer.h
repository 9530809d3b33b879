/* Merges what the readers found into an index. The same input gives the same bytes on any number of threads. */
#pragma once

#include <stdio.h>

#include "symbolizer/code_unit.h"
#include "symbolizer/elf/symbols.h"
#include "symbolizer/index/format.h"

typedef struct {
    IndexHeader header; /* with what only the ELF files tell: id, machine, missing_alt and their flags */
    GPtrArray *units;   /* finished CodeUnits; where they overlap, the first wins */
    const ElfSymbols *symbols;
    Cursor sections[2]; /* by SymSection */
} IndexContent;

bool index_write(const IndexContent *content, unsigned threads, FILE *out, GError **error);
