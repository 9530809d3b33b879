/* Hardware branch records (Intel LBR, AMD BRS and LBRv2, Arm BRBE), freed of each vendor's quirks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The layout of the kernel's perf_branch_entry. */
typedef struct {
    uint64_t from, to, flags;
} BranchRecord;

typedef struct {
    uint64_t from, to;
    /* Nothing is known to be missing before it, so the code from the previous branch's target to this one's source
     * ran. The kernel also drops records silently: whoever has the code must still check that it is straight. */
    bool follows;
} Branch;

/* Takes records newest first, as the kernel gives them. Writes up to count user-space branches, oldest first,
 * and returns how many. */
size_t branch_stack_clean(const BranchRecord *records, size_t count, Branch *branches);
