/* Synthetic records, newest first. The flag bits are those of perf_branch_entry in <linux/perf_event.h>. */
#include "support/check.h"
#include "wire/branch_stack.h"

enum { ABORT = 1 << 3, WRONG_PATH = 1 << 24, CORRECT_PATH = 3 << 24 };

/* "..." stands between branches with a known range between them, and "|" where there is a gap. */
static void expect(const BranchRecord *records, size_t count, const char *expected)
{
    Branch branches[8];
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0, made = branch_stack_clean(records, count, branches); i < made; i++)
        g_string_append_printf(text, "%s%d>%d", branches[i].follows ? "..." : "|", (int)branches[i].from,
                               (int)branches[i].to);
    assert_string_equal(text->str, expected);
}

static void intel(G_GNUC_UNUSED void **state)
{
    expect((BranchRecord[]){{30, 40, 0}, {30, 40, 0}, {10, 20, 0}}, 3, "|10>20...30>40");
    expect((BranchRecord[]){{30, 20, 0}, {30, 20, 0}, {10, 20, 0}}, 3, "|10>20...30>20...30>20");
    expect((BranchRecord[]){{15, 40, 0}, {10, 20, 0}}, 2, "|10>20|15>40");
    expect((BranchRecord[]){{50, 60, 0}, {30, 40, ABORT}, {10, 20, 0}}, 3, "|10>20|50>60");
}

static void amd(G_GNUC_UNUSED void **state)
{
    expect((BranchRecord[]){{50, 60, 0}, {0xffffffff81000000, 40, 0}, {10, 20, 0}}, 3, "|10>20|50>60");
    expect((BranchRecord[]){{50, 60, CORRECT_PATH}, {30, 90, WRONG_PATH}, {10, 20, CORRECT_PATH}}, 3, "|10>20...50>60");
    expect(NULL, 0, "");
}

static void arm(G_GNUC_UNUSED void **state)
{
    expect((BranchRecord[]){{50, 60, 0}, {0, 34, 0}, {30, 0, 0}, {10, 20, 0}}, 4, "|10>20|50>60");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(intel), cmocka_unit_test(amd), cmocka_unit_test(arm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
