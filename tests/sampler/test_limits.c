/* The spool's bounds, the CPU budget, and the arithmetic that needs hardware to be seen at work. */
#include <bpf_shared.h>

#include "base/files.h"
#include "sampler/budget.h"
#include "sampler/cgroup.h"
#include "sampler/spool.h"
#include "support/check.h"

enum { MEGABYTE = 1 << 20 };

static void put_marked(Spool *spool, char mark)
{
    g_autoptr(GBytes) batch = g_bytes_new_take(g_strnfill(MEGABYTE, mark), MEGABYTE);
    spool_put(spool, batch);
}

static void expect_marks(Spool *spool, const char *expected)
{
    g_autoptr(GString) marks = g_string_new(NULL);
    uint64_t number;
    for (GBytes *batch; (batch = spool_peek(spool, &number)); g_bytes_unref(batch)) {
        g_string_append_c(marks, *(const char *)g_bytes_get_data(batch, NULL));
        spool_remove(spool, number, true);
    }
    assert_string_equal(marks->str, expected);
}

static void a_full_spool_drops_the_oldest_and_outlives_its_process(G_GNUC_UNUSED void **state)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL);
    g_autoptr(Spool) first = spool_open(directory, 3 * MEGABYTE);
    for (const char *mark = "abcde"; *mark; mark++)
        put_marked(first, *mark);
    assert_int_equal(spool_state(first).dropped, 2);
    g_autoptr(Spool) second = spool_open(directory, 3 * MEGABYTE);
    expect_marks(second, "cde");
    expect_marks(first, "");
    assert_int_equal(spool_state(first).dropped, 2);
    files_remove_tree(directory);
}

static void with_no_disk_a_few_batches_wait_in_memory(G_GNUC_UNUSED void **state)
{
    g_autoptr(Spool) spool = spool_open("/proc/self/spool", 100 * MEGABYTE);
    for (const char *mark = "abcdefghij"; *mark; mark++)
        put_marked(spool, *mark);
    assert_int_equal(spool_state(spool).dropped, 2);
    expect_marks(spool, "abcdefgh");
}

/* Sampling would take that share of four CPUs at full rate. */
static void run_for_minutes(Budget *budget, double percent)
{
    budget_restart(budget, 0, 0);
    double cost_ns = 0;
    for (gint64 second = 1; second < 300; second++) {
        cost_ns += 4e7 * percent / budget->throttle;
        budget_update(budget, second * G_TIME_SPAN_SECOND, (uint64_t)cost_ns, 4);
    }
}

static void the_throttle_follows_the_load_both_ways(G_GNUC_UNUSED void **state)
{
    Budget budget = {.allowed = 1, .throttle = 1};
    run_for_minutes(&budget, 0.9);
    assert_int_equal(budget.throttle, 1);
    run_for_minutes(&budget, 7);
    assert_int_equal(budget.throttle, 8);
    run_for_minutes(&budget, 0.5);
    assert_int_equal(budget.throttle, 1);
}

static void a_multiplexed_count_is_scaled(G_GNUC_UNUSED void **state)
{
    assert_int_equal(scale_for_multiplexing(1000, 80, 80), 1000);
    assert_int_equal(scale_for_multiplexing(1000, 80, 20), 4000);
    assert_in_range(scale_for_multiplexing(1e13, 3600e9, 2700e9), 1.332e13, 1.334e13);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void cgroups_name_services_and_containers(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][3] = {
        {"", NULL, NULL},
        {"/system.slice/nginx.service/workers", "nginx", NULL},
        {"/user.slice/user-1000.slice/user@1000.service/app.slice/shell.scope", NULL, NULL},
        {"/kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope", NULL, "0123456789ab"},
        {"/docker/" ID "/system.slice/cron.service", "cron", "0123456789ab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *service = cgroup_service(cases[i][0]);
        g_autofree char *container = cgroup_container(cases[i][0]);
        assert_int_equal(g_strcmp0(service, cases[i][1]), 0);
        assert_int_equal(g_strcmp0(container, cases[i][2]), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_spool_drops_the_oldest_and_outlives_its_process),
        cmocka_unit_test(with_no_disk_a_few_batches_wait_in_memory),
        cmocka_unit_test(the_throttle_follows_the_load_both_ways),
        cmocka_unit_test(a_multiplexed_count_is_scaled),
        cmocka_unit_test(cgroups_name_services_and_containers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
