/* The index as the symbolizer itself reads it: by number, with the lengths of texts. */
#pragma once

#include "symbolizer/index/list.h"
#include "symbolizer/sym_index.h"

typedef struct {
    uint32_t name, start_file, start_line;
    uint32_t file, line, column, discriminator;
} IndexFrame;

typedef struct {
    size_t frame_count; /* at least 1; the frame is all zero where nothing is known */
    size_t rows_up_to;  /* how many rows start at or before the address */
    uint32_t symbol, symbol_name, symbol_file;
    IndexFrame frames[SYM_MAX_FRAMES];
} IndexAnswer;

enum { INDEX_BATCH = 32 };

/* Answers up to INDEX_BATCH addresses. Each step is taken for all before the next, so that cache misses overlap. */
void index_lookup(const SymIndex *index, const uint64_t *addresses, size_t count, IndexAnswer *answers);

ListItem index_name(const SymIndex *index, uint32_t number);
ListItem index_readable_name(const SymIndex *index, uint32_t number);
ListItem index_file(const SymIndex *index, uint32_t number);
/* From item 1 on, the .dwo files that the build names. */
const List *index_split_paths(const SymIndex *index);
