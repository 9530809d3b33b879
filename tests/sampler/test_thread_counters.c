/* Software events stand in for the hardware's, which virtual machines lack. */
#include <perfmon/perf_event.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sampler/work/thread_counters.h"
#include "support/check.h"

enum { PAGES = 500, PAGE_BYTES = 4096, NO_SUCH_EVENT = 999 };

static void test_counts_those_that_exist(void **state G_GNUC_UNUSED)
{
    static const CountedEvent events[] = {{"time", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
                                          {"missing", PERF_TYPE_SOFTWARE, NO_SUCH_EVENT},
                                          {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
                                          {NULL, 0, 0}};
    if (!thread_counters_exist(events)) {
        print_message("this user may not open perf events\n");
        skip();
    }
    assert_false(thread_counters_exist(events + 1));
    g_autoptr(GArray) pids = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(pid_t)), &(pid_t){getpid()}, 1);
    volatile char *memory = mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ThreadCounters *counters = thread_counters_start(events, pids);
    for (int page = 0; page < PAGES; page++)
        memory[page * PAGE_BYTES] = 1;
    g_autoptr(json_t) reading = json_object();
    thread_counters_read(counters, reading);
    thread_counters_free(counters);
    assert_in_range(json_double(reading, "faults"), PAGES, PAGES * 3 / 2);
    assert_true(json_double(reading, "time") > 0);
    assert_null(json_object_get(reading, "missing"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_counts_those_that_exist)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
