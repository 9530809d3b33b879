#include <string.h>
#include <zstd.h>

#include "support/check.h"
#include "wire/batch.h"

static Batch *example(void)
{
    Batch *batch = batch_new();
    batch_set_text(&batch->host, "web-\xff");
    g_hash_table_insert(batch->labels, g_strdup("zone"), g_strdup("b"));
    batch->source = SOURCE_LOOKAHEAD;
    batch->samples_taken = 7;
    tally_add(batch->dropped, "lost", 3);
    BatchBinary *binary = batch_add_binary(batch, &(BuildId){2, {0xab, 0xcd}}, "/bin/app");
    binary->samples = 4;
    binary->traced = 3;
    binary->cpu_ns = 4000;
    counts_add(binary->counts, COUNT_RANGE, (CountRow){0x1000, 0x1008, 3, 2});
    counts_add(binary->counts, COUNT_BRANCH, (CountRow){0x1008, 0, 2, 0});
    counts_add(binary->counts, COUNT_POINT, (CountRow){0x1004, 0x1004, 1000, 0});
    return batch;
}

static void a_file_of_batches_reads_back(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Batch) batch = example();
    g_autoptr(GBytes) bytes = batch_encode(batch);
    g_autoptr(GByteArray) file = g_byte_array_new();
    for (int copy = 0; copy < 2; copy++)
        g_byte_array_append(file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes) - copy);

    Cursor cur = cursor_new(file->data, file->len);
    assert_true(batch_file_detect(&cur));
    g_autoptr(GBytes) first = batch_file_next(&cur, &error);
    g_autoptr(Batch) decoded = batch_decode(first, &error);
    check_ok(decoded, &error);
    assert_string_equal(decoded->host, "web-\xef\xbf\xbd");
    assert_string_equal(g_hash_table_lookup(decoded->labels, "zone"), "b");
    g_autoptr(GBytes) again = batch_encode(decoded);
    assert_true(g_bytes_equal(again, bytes));
    check_fails(batch_file_next(&cur, &error), &error, ANNEAL_ERROR_INVALID, "cut short");
}

static void traces_weigh_their_cpu_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Batch) batch = example();
    batch_weigh_traces(batch);
    Counts *counts = ((BatchBinary *)batch->binaries->pdata[0])->counts;
    size_t length;
    assert_int_equal(counts_range_bytes(counts), 3000);
    assert_int_equal(counts_rows(counts, COUNT_BRANCH, &length)->count, 200);
    assert_int_equal(counts_rows(counts, COUNT_POINT, &length)->count, 1000);
}

static void no_cut_or_flipped_bit_changes_a_batch_unnoticed(G_GNUC_UNUSED void **state)
{
    g_autoptr(Batch) batch = example();
    g_autoptr(GBytes) bytes = batch_encode(batch);
    size_t size = g_bytes_get_size(bytes);
    for (size_t bit = 0; bit < 8 * size; bit++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(bytes, 0, bit / 8);
        check_fails(batch_decode(cut, &error), &error, ANNEAL_ERROR_INVALID, "cut short");

        uint8_t *copy = g_memdup2(g_bytes_get_data(bytes, NULL), size);
        copy[bit / 8] ^= 1 << bit % 8;
        g_autoptr(GBytes) flipped = g_bytes_new_take(copy, size);
        g_autoptr(Batch) decoded = batch_decode(flipped, &error);
        g_autoptr(GBytes) again = decoded ? batch_encode(decoded) : NULL;
        assert_true(decoded ? g_bytes_equal(again, bytes) : error_remedy(error) != NULL);
    }
}

static void samples_must_add_up(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Batch) batch = example();
    batch->samples_taken++;
    g_autoptr(GBytes) bytes = batch_encode(batch);
    check_fails(batch_decode(bytes, &error), &error, ANNEAL_ERROR_INVALID, "took 8 samples but accounts for 7");
}

static void expect_too_large(size_t size, const char *text)
{
    /* Field 14 with no content, over and over: empty binaries. */
    g_autofree uint8_t *content = g_malloc0(size);
    for (size_t i = 0; i < size; i += 2)
        content[i] = 14 << 3 | 2;
    uint8_t frame[1 << 16];
    g_autoptr(GBytes) bytes = g_bytes_new_static(frame, ZSTD_compress(frame, sizeof frame, content, size, 1));
    g_autoptr(GError) error = NULL;
    check_fails(batch_decode(bytes, &error), &error, ANNEAL_ERROR_TOO_LARGE, text);
}

static void bombs_are_refused(G_GNUC_UNUSED void **state)
{
    expect_too_large(BATCH_MAX_UNPACKED_BYTES + 2, "past the limit");
    expect_too_large(4 << 20, "too many parts");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_of_batches_reads_back),
        cmocka_unit_test(traces_weigh_their_cpu_time),
        cmocka_unit_test(no_cut_or_flipped_bit_changes_a_batch_unnoticed),
        cmocka_unit_test(samples_must_add_up),
        cmocka_unit_test(bombs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
