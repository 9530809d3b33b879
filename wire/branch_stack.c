#include "wire/branch_stack.h"

#include <linux/perf_event.h>
#include <string.h>

_Static_assert(sizeof(BranchRecord) == sizeof(struct perf_branch_entry), "the kernel's layout");

/* Arm gives 0 for the far side of a privilege change, and AMD's BRS gives the kernel address. */
static bool is_user_address(uint64_t address)
{
    return (int64_t)address > 0;
}

/* Skylake can give its newest record twice. Only a backward branch can really follow itself; if a doubled one spans
 * another taken branch, the check of the code finds it. */
static bool newest_is_doubled(const BranchRecord *records, size_t count)
{
    return count >= 2 && records[0].from == records[1].from && records[0].to == records[1].to &&
           records[0].to > records[0].from;
}

size_t branch_stack_clean(const BranchRecord *records, size_t count, Branch *branches)
{
    size_t newest = newest_is_doubled(records, count) ? 1 : 0;
    size_t made = 0;
    bool follows = false;
    for (size_t i = count; i-- > newest;) {
        struct perf_branch_entry entry;
        memcpy(&entry, &records[i], sizeof entry);
        /* AMD's LBRv2 includes branches that were never retired; the real path continues around them. */
        if (entry.spec == PERF_BR_SPEC_WRONG_PATH)
            continue;
        /* An aborted transaction jumps from an instruction that is no branch. */
        if (!is_user_address(entry.from) || !is_user_address(entry.to) || entry.abort) {
            follows = false;
            continue;
        }
        branches[made] = (Branch){entry.from, entry.to, follows && branches[made - 1].to <= entry.from};
        made++;
        follows = true;
    }
    return made;
}
