/* The blob store's contract. It uses a directory, or the empty store that the argument names. */
#include <string.h>

#include "base/files.h"
#include "storage/blob_copies.h"
#include "storage/blob_seal.h"
#include "storage/blobs.h"
#include "storage/s3_settings.h"
#include "support/check.h"

static Blobs *blobs;

static GBytes *random_bytes(GRand *chance, size_t size)
{
    uint32_t *words = g_new(uint32_t, size / 4 + 1);
    for (size_t i = 0; i <= size / 4; i++)
        words[i] = g_rand_int(chance);
    return g_bytes_new_take(words, size);
}

/* Takes found. */
static void assert_same(GBytes *found, GBytes *expected)
{
    assert_non_null(found);
    assert_true(g_bytes_equal(found, expected));
    g_bytes_unref(found);
}

static void assert_missing(const void *result, GError **error)
{
    assert_null(result);
    assert_true(g_error_matches(*error, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND));
    g_clear_error(error);
}

static void every_reader_gets_what_was_put(void **state G_GNUC_UNUSED)
{
    /* Around one read, and around one and two parts of an upload, with the seal. */
    static const size_t sizes[] = {0, 1, 4096, (128 << 10) + 1, (8 << 20) - 16, (8 << 20) - 15, (16 << 20) + 5};
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GBytes) content = random_bytes(chance, sizes[i]);
        g_autofree char *key = blobs_new_key("sizes");
        g_auto(Scratch) scratch = blobs_new_scratch(blobs, NULL);
        g_autofree char *path = g_build_filename(scratch, "in", NULL), *copy = g_build_filename(scratch, "out", NULL);
        assert_true(files_replace(path, g_bytes_get_data(content, NULL), sizes[i], NULL));
        assert_false(blobs_has(blobs, key));
        assert_true(blobs_put_file(blobs, key, path, BLOB_DERIVED, NULL));
        assert_true(blobs_has(blobs, key));

        assert_same(blobs_get(blobs, key, NULL), content);
        assert_same(blobs_map(blobs, key, NULL), content);
        assert_true(blobs_get_file(blobs, key, copy, NULL));
        g_autoptr(GMappedFile) file = g_mapped_file_new(copy, FALSE, NULL);
        assert_same(g_mapped_file_get_bytes(file), content);
    }
}

static void what_is_not_there_is_not_found(void **state G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    assert_missing(blobs_get(blobs, "no/such", &error), &error);
    assert_missing(blobs_map(blobs, "no/such", &error), &error);
    assert_true(blobs_remove_checked(blobs, "no/such", NULL));
}

static bool count_blob(const BlobInfo *blob, void *count, GError **error G_GNUC_UNUSED)
{
    assert_in_range(blob->age_s + 5, 0, 900);
    ++*(int *)count;
    return true;
}

static int count_in(const char *folder)
{
    int count = 0;
    assert_true(blobs_walk(blobs, folder, count_blob, &count, NULL));
    return count;
}

static void folders_are_walked_and_removed_whole(void **state G_GNUC_UNUSED)
{
    enum { MORE_THAN_A_PAGE = 1003 };
    g_autoptr(GBytes) content = g_bytes_new_static("x", 1);
    for (int i = 0; i < MORE_THAN_A_PAGE; i++) {
        g_autofree char *key = blobs_new_key(i < 3 ? "many/a" : i < 5 ? "many/ab" : "many/c/d");
        assert_true(blobs_put(blobs, key, content, BLOB_DERIVED, NULL));
    }
    assert_int_equal(count_in("many"), MORE_THAN_A_PAGE);
    blobs_remove(blobs, "many/a");
    blobs_expire(blobs, "many/ab", 3600);
    assert_int_equal(count_in("many/a"), 0);
    assert_int_equal(count_in("many/ab"), 2);
    blobs_expire(blobs, "many/ab", -60);
    assert_int_equal(count_in("many/ab"), 0);
    assert_true(blobs_tidy(blobs, NULL));
}

static void any_flipped_bit_or_cut_breaks_the_seal(void **state G_GNUC_UNUSED)
{
    /* The CRC-32 of this text is the standard's check value, 0xcbf43926. */
    static const char stored[] = "123456789\x09\0\0\0\0\0\0\0\x26\x39\xf4\xcb"
                                 "ANB1";
    const size_t size = sizeof stored - 1;
    g_autoptr(GBytes) content = g_bytes_new_static(stored, 9);
    g_autoptr(GBytes) expected = g_bytes_new_static(stored, size);
    assert_same(blob_seal(content), expected);
    for (size_t place = 0; place < size; place++) {
        g_autoptr(GError) error = NULL;
        char flipped[sizeof stored];
        memcpy(flipped, stored, size);
        flipped[place] ^= (char)(1 << place % 8);
        g_autoptr(GBytes) changed = g_bytes_new(flipped, size);
        g_autoptr(GBytes) cut = g_bytes_new(stored, place);
        assert_missing(blob_unseal(changed, "flipped", &error), &error);
        assert_missing(blob_unseal(cut, "cut", &error), &error);
    }
}

static void copies_stay_within_their_budget(void **state G_GNUC_UNUSED)
{
    g_auto(Scratch) scratch = blobs_new_scratch(blobs, NULL);
    g_autofree char *directory = g_build_filename(scratch, "copies", NULL),
                    *path = g_build_filename(scratch, "new", NULL);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    BlobCopies *copies = blob_copies_new(directory, 100);
    for (int added = 1; added <= 30; added++) {
        g_ptr_array_add(keys, blobs_new_key("a/b"));
        assert_true(files_replace(path, "ten bytes.", 10, NULL));
        blob_copies_add(copies, keys->pdata[added - 1], path, 10);
        int kept = 0;
        for (int i = 0; i < added; i++) {
            g_auto(FileDescriptor) fd = blob_copies_open(copies, keys->pdata[i]);
            assert_true(fd >= 0 || i < added - 1);
            kept += fd >= 0;
        }
        assert_in_range(kept, MIN(added, 7), 10);
    }
    blob_copies_free(copies);
}

static void urls_name_buckets(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][3] = {
        {"s3://b?region=r", "https://b.s3.r.amazonaws.com", ""},
        {"S3://b.c//x/y/?region=r", "https://s3.r.amazonaws.com/b.c", "x/y/"},
        {"s3://b/x?endpoint=http://h:9000/", "http://h:9000/b", "x/"},
        {"s3://key:secret@b"},
        {"s3:///x"},
        {"gs://b"},
        {"s3://h:9000/b"},
        {"s3://b/x y"},
        {"s3://b?endpont=http://h"},
        {"s3://b?endpoint=h:9000"},
    };
    g_unsetenv("AWS_ENDPOINT_URL");
    g_unsetenv("AWS_ENDPOINT_URL_S3");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        S3Place place = {0};
        assert_int_equal(s3_place_parse(cases[i][0], &place, NULL), cases[i][1] != NULL);
        if (cases[i][1]) {
            assert_string_equal(place.url, cases[i][1]);
            assert_string_equal(place.prefix, cases[i][2]);
        }
        s3_place_clear(&place);
    }
}

int main(int argc, char **argv)
{
    g_auto(Scratch) own = g_dir_make_tmp("anneal-blobs-XXXXXX", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(Blobs) opened = blobs_open(argc > 1 ? argv[1] : NULL, own, &error);
    if (!opened)
        return error_report(error);
    blobs = opened;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reader_gets_what_was_put),
        cmocka_unit_test(what_is_not_there_is_not_found),
        cmocka_unit_test(folders_are_walked_and_removed_whole),
        cmocka_unit_test(any_flipped_bit_or_cut_breaks_the_seal),
        cmocka_unit_test(copies_stay_within_their_budget),
        cmocka_unit_test(urls_name_buckets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
