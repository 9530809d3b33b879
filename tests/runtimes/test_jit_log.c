/* Perf maps as they grow, and what the code map makes of time. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "sampler/runtimes/jit/jit_log.h"
#include "support/check.h"

static const char *found(const CodeMap *map, uint64_t address, uint64_t time_ns)
{
    const char *name = code_map_find(map, address, time_ns);
    return name ? name : "nothing";
}

static void append(int fd, const char *text)
{
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void a_replacement_leaves_a_time_of_doubt(G_GNUC_UNUSED void **state)
{
    g_auto(FileDescriptor) fd = memfd_create("map", 0);
    g_autoptr(CodeMap) map = code_map_new();
    JitLog log = {.format = JIT_PERF_MAP};
    append(fd, "nonsense\n\n10 10 old\n18 10 n");
    jit_log_read(&log, fd, map, 100);
    append(fd, "ew\n");
    jit_log_read(&log, fd, map, 200);
    assert_string_equal(found(map, 0x18, 50), "old");
    assert_string_equal(found(map, 0x18, 150), "nothing");
    assert_string_equal(found(map, 0x18, 250), "new");
    assert_string_equal(found(map, 0x10, 250), "nothing");
    assert_string_equal(found(map, 0x28, 250), "nothing");

    lseek(fd, 0, SEEK_SET);
    append(fd, "40 10 a file that was written anew, and is longer\n");
    jit_log_read(&log, fd, map, 300);
    assert_string_equal(found(map, 0x18, 350), "nothing");
    assert_string_equal(found(map, 0x40, 350), "a file that was written anew, and is longer");
}

static void a_huge_map_is_read_in_steps_and_kept_in_part(G_GNUC_UNUSED void **state)
{
    enum { FUNCTIONS = 40000 };
    g_auto(FileDescriptor) fd = memfd_create("map", 0);
    g_autoptr(CodeMap) map = code_map_new();
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_append_printf(text, "0 1 %0200000d\n", 1);
    for (int i = 1; i <= FUNCTIONS; i++)
        g_string_append_printf(text, "%x 1 %0400d\n", i, i);
    append(fd, text->str);
    JitLog log = {.format = JIT_PERF_MAP};
    int reads = 0;
    do {
        jit_log_read(&log, fd, map, 1);
    } while (++reads < 100 && log.is_behind);
    assert_in_range(reads, 3, 6);
    assert_int_equal(strlen(found(map, 0, 1)), 512);
    assert_int_equal(strlen(found(map, 1, 1)), 400);
    assert_string_equal(found(map, FUNCTIONS, 1), "nothing");
}

/* The oracle is an array of who owns each byte at each time. */
static void any_history_is_told_rightly(G_GNUC_UNUSED void **state)
{
    enum { BYTES = 64, TIMES = 300 };
    static int owner[TIMES + 1][BYTES];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(CodeMap) map = code_map_new();
    for (int time = 1; time <= TIMES; time++) {
        int start = g_rand_int_range(random, 0, BYTES - 8), size = g_rand_int_range(random, 1, 8);
        memcpy(owner[time], owner[time - 1], sizeof owner[0]);
        for (int at = start; at < start + size; at++) {
            for (int other = 0; other < BYTES; other++)
                owner[time][other] = owner[time][other] == owner[time - 1][at] ? 0 : owner[time][other];
            owner[time][at] = time;
        }
        g_autofree char *name = g_strdup_printf("%d", time);
        code_map_add(map, start, size, name, strlen(name), (Moment){time, time});
    }
    for (int time = 0; time <= TIMES; time++) {
        for (int at = 0; at < BYTES; at++)
            assert_int_equal(strtol(found(map, at, time), NULL, 10), owner[time][at]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_replacement_leaves_a_time_of_doubt),
                                       cmocka_unit_test(a_huge_map_is_read_in_steps_and_kept_in_part),
                                       cmocka_unit_test(any_history_is_told_rightly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
