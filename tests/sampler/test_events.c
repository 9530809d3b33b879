/* The hardware events, encoded for CPUs that this machine need not have. The codes are from the vendors' manuals. */
#include <sys/wait.h>
#include <unistd.h>

#include "sampler/events.h"
#include "support/check.h"

/* libpfm4 picks its CPU once, so each is tried in a child. */
static void expect_code(const char *cpu, uint64_t code)
{
    pid_t child = fork();
    if (child == 0) {
        g_setenv("LIBPFM_FORCE_PMU", cpu, TRUE);
        Event event;
        const struct perf_event_attr *attr = &event.attr;
        bool right =
            event_for_branches(&event, 100, NULL) && attr->type == PERF_TYPE_RAW && (attr->config & 0xffff) == code;
        /* What AMD's BRS demands suits the others too. */
        right = right && !attr->freq && attr->sample_period > 16 && attr->exclude_kernel &&
                attr->branch_sample_type == (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
        _exit(!right);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void taken_branches_on_each_vendor(G_GNUC_UNUSED void **state)
{
    expect_code("skl", 0x20c4);
    expect_code("spr", 0x20c4);
    expect_code("amd64_fam19h_zen3", 0xc4);
    expect_code("amd64_fam19h_zen4", 0xc4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(taken_branches_on_each_vendor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
