/* Runs DWARF's call frame instructions (DWARF 5, section 6.4.2), following only what the unwinder needs. */
#pragma once

#include "base/cursor.h"
#include "sampler/unwind/table.h"

typedef struct {
    UnwindRule rule;      /* whose kind tells only of the CFA */
    int16_t return_place; /* as rule.rbp, for the return address */
    bool is_root;
} CfiState;

/* What a CIE gives its FDEs. */
typedef struct {
    uint64_t code_factor;
    int64_t data_factor;
    CfiState initial;
} CfiCommon;

/* Sets common->initial. False if the instructions are damaged. */
bool cfi_run_initial(CfiCommon *common, Cursor instructions);
/* Adds the rows of the function from start to end. What follows a damaged instruction gets RULE_UNSUPPORTED. */
void cfi_run(const CfiCommon *common, Cursor instructions, uint64_t start, uint64_t end, UnwindTable *table);
