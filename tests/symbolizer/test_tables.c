/* Seeded property tests: each structure against a plain model of it. */
#include "support/check.h"
#include "symbolizer/index/format.h"
#include "symbolizer/index/packed_table.h"
#include "symbolizer/intervals.h"

static uint64_t random_bits(GRand *random, int most)
{
    int bits = g_rand_int_range(random, 0, most + 1);
    uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return bits ? value >> (64 - bits) : 0;
}

static void check_table(const PackedTable *table, const PackedRow *rows, size_t count)
{
    uint32_t values[PACKED_VALUES];
    for (size_t i = 0; i < count; i++) {
        packed_table_values(table, i, values);
        assert_memory_equal(values, rows[i].values, sizeof values);
        assert_int_equal(packed_table_key(table, i), rows[i].key);
        assert_int_equal(packed_table_rows_up_to(table, rows[i].key), i + 1);
        assert_int_equal(packed_table_rows_up_to(table, rows[i].key - 1), i);
    }
    assert_int_equal(packed_table_rows_up_to(table, UINT64_MAX), count);
    packed_table_values(table, count, values);
    assert_memory_equal(values, (uint32_t[PACKED_VALUES]){0}, sizeof values);
}

static void a_packed_table_gives_back_its_rows(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        PackedRow rows[100];
        size_t count = (size_t)round % G_N_ELEMENTS(rows);
        PackedWriter writer;
        packed_writer_init(&writer, true);
        uint64_t key = 0;
        for (size_t i = 0; i < count; i++) {
            key += 1 + random_bits(random, round % 58);
            rows[i].key = key;
            for (size_t column = 0; column < PACKED_VALUES; column++)
                rows[i].values[column] = random_bits(random, (round + (int)column) % 33);
            packed_writer_add(&writer, &rows[i]);
        }
        g_autoptr(GBytes) bytes = packed_writer_finish(&writer);
        packed_writer_clear(&writer);
        PackedTable table;
        assert_true(packed_table_open(&table, cursor_from_bytes(bytes), NULL));
        check_table(&table, rows, count);
    }
}

static void lines_survive_their_encoding(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 10000; round++) {
        uint32_t line = random_bits(random, 31), start_line = random_bits(random, 31);
        assert_int_equal(index_decode_line(index_encode_line(line, start_line), start_line), line);
    }
}

static void flat_intervals_give_each_address_to_its_lowest_rank(G_GNUC_UNUSED void **state)
{
    enum { ADDRESSES = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (uint32_t round = 0; round < 500; round++) {
        uint64_t best[ADDRESSES] = {0};
        g_autoptr(GArray) intervals = intervals_new();
        for (uint32_t i = 0; i < round % 40; i++) {
            Interval interval = {.begin = g_rand_int_range(random, 0, ADDRESSES - 64),
                                 .rank = 1 + g_rand_int(random) / 2};
            interval.end = interval.begin + random_bits(random, 6);
            intervals_add(intervals, interval);
            for (uint64_t at = interval.begin; at < interval.end; at++)
                best[at] = best[at] ? MIN(best[at], interval.rank) : interval.rank;
        }
        intervals_flatten(intervals);
        for (uint64_t at = 0; at < ADDRESSES; at++) {
            const Interval *found = intervals_find(intervals, at);
            assert_int_equal(found ? found->rank : 0, best[at]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_packed_table_gives_back_its_rows),
        cmocka_unit_test(lines_survive_their_encoding),
        cmocka_unit_test(flat_intervals_give_each_address_to_its_lowest_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
