/* A binary's unwind rules by file offset, compiled from whatever it carries. */
#pragma once

#include <bpf_shared.h>

#include "base/elf_image.h"

typedef struct {
    uint32_t offset; /* the rule holds from here to the next row */
    uint32_t rule;   /* an index into the table's rules */
} UnwindRow;

typedef struct {
    GArray *rows;  /* UnwindRow; once finished, ascending from offset 0 */
    GArray *rules; /* UnwindRule, each once; the first is RULE_GUESS */
    GHashTable *rule_numbers;
    const ElfImage *image; /* borrowed */
} UnwindTable;

UnwindTable *unwind_table_new(const ElfImage *image);
void unwind_table_free(UnwindTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UnwindTable, unwind_table_free)

/* Functions may come in any order, each ended by unwind_table_end. Addresses outside the code are ignored. */
void unwind_table_add(UnwindTable *table, uint64_t address, UnwindRule rule);
void unwind_table_end(UnwindTable *table, uint64_t address);
/* Whether any rule has been added in that range of addresses. */
bool unwind_table_covers(const UnwindTable *table, uint64_t address, uint64_t size);
void unwind_table_finish(UnwindTable *table);

/* A hash table whose keys point to an UnwindRule, and are freed with it. */
GHashTable *unwind_rule_set_new(void);
