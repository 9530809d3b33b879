#include "support/check.h"
#include "wire/counts.h"

enum { SIDE = 40 };

/* The oracle is a plain two-dimensional array of sums. */
static void sums_match_in_any_order_and_survive_encoding(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GError) error = NULL;
    g_autoptr(Counts) whole = counts_new();
    g_autoptr(Counts) even = counts_new();
    g_autoptr(Counts) odd = counts_new();
    uint64_t expected[SIDE][SIDE] = {0};
    size_t length;
    for (int i = 0; i < 3000; i++) {
        CountRow row = {g_rand_int(random) % SIDE, g_rand_int(random) % SIDE, 6 * (g_rand_int(random) % 50), 0};
        expected[row.from][row.to] += row.count;
        counts_add(whole, COUNT_BRANCH, row);
        counts_add(i % 2 ? odd : even, COUNT_BRANCH, row);
        /* Branches are written as differences from ranges, which here match some of them. */
        CountRow range = {MIN(row.from, row.to), MAX(row.from, row.to), i % 50 ? 0 : row.count, 1};
        counts_add(whole, COUNT_RANGE, range);
        counts_add(odd, COUNT_RANGE, range);
        if (i % 700 == 0)
            counts_rows(whole, COUNT_BRANCH, &length);
    }
    counts_merge(odd, even, 1);
    g_autoptr(GBytes) bytes = counts_encode(whole);
    g_autoptr(GBytes) merged_bytes = counts_encode(odd);
    assert_true(g_bytes_equal(bytes, merged_bytes));

    g_autoptr(Counts) decoded = counts_decode(bytes, &error);
    check_ok(decoded, &error);
    const CountRow *rows = counts_rows(decoded, COUNT_BRANCH, &length);
    size_t next = 0;
    for (uint64_t cell = 0; cell < SIDE * SIDE; cell++) {
        if (expected[cell / SIDE][cell % SIDE] == 0)
            continue;
        assert_true(next < length);
        assert_int_equal(rows[next].from * SIDE + rows[next].to, cell);
        assert_int_equal(rows[next++].count, expected[cell / SIDE][cell % SIDE]);
    }
    assert_int_equal(next, length);
}

static void weights_round_and_sums_saturate(G_GNUC_UNUSED void **state)
{
    g_autoptr(Counts) counts = counts_new();
    g_autoptr(Counts) other = counts_new();
    counts_add(counts, COUNT_POINT, (CountRow){3, 3, UINT64_MAX - 1, 0});
    counts_add(other, COUNT_POINT, (CountRow){1, 1, 1, 0});
    counts_add(other, COUNT_POINT, (CountRow){2, 2, 10, 0});
    counts_add(other, COUNT_POINT, (CountRow){3, 3, 100, 0});
    counts_merge(counts, other, 0.25);
    size_t length;
    const CountRow *rows = counts_rows(counts, COUNT_POINT, &length);
    assert_int_equal(length, 2);
    assert_int_equal(rows[0].count, 3);
    assert_int_equal(rows[1].count, UINT64_MAX);
}

static void impossible_ranges_are_refused(G_GNUC_UNUSED void **state)
{
    const CountRow ranges[] = {
        {9, 8, 1, 1}, {8, 9, 1, 0}, {8, 9, 1, 16}, {8, 8 + COUNT_MAX_RANGE_BYTES, 1, 1}, {UINT64_MAX, UINT64_MAX, 1, 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Counts) counts = counts_new();
        counts_add(counts, COUNT_RANGE, ranges[i]);
        g_autoptr(GBytes) bytes = counts_encode(counts);
        check_fails(counts_decode(bytes, &error), &error, ANNEAL_ERROR_INVALID, "range 0 is impossible");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_match_in_any_order_and_survive_encoding),
        cmocka_unit_test(weights_round_and_sums_saturate),
        cmocka_unit_test(impossible_ranges_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
