#include "base/cursor.h"
#include "support/check.h"

static void reads_fields_then_fails_with_the_offset(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    /* 12857 is an example in the DWARF 5 standard's table of LEB128 encodings. */
    Cursor cur = cursor_new("\x01\x02\xb9\x64hi\0\x07", 8);
    uint16_t half = 0;
    uint64_t number = 0;
    const char *text = NULL;
    check_ok(cursor_u16(&cur, &half, &error) && cursor_uleb128(&cur, &number, &error) &&
                 cursor_string(&cur, &text, &error),
             &error);
    assert_int_equal(half, 0x201);
    assert_int_equal(number, 12857);
    assert_string_equal(text, "hi");
    check_fails(cursor_u16(&cur, &half, &error), &error, ANNEAL_ERROR_INVALID, "offset 7");
    check_fails(cursor_string(&cur, &text, &error), &error, ANNEAL_ERROR_INVALID, "no end");
    check_fails(cursor_seek(&cur, 9, &error), &error, ANNEAL_ERROR_INVALID, "past the end");
}

static void leb128_stops_at_64_bits(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    uint64_t number = 0;
    Cursor largest = cursor_new("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 10);
    check_ok(cursor_uleb128(&largest, &number, &error), &error);
    assert_int_equal(number, UINT64_MAX);
    Cursor overlong = cursor_new("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", 10);
    check_fails(cursor_uleb128(&overlong, &number, &error), &error, ANNEAL_ERROR_INVALID, "exceeds 64 bits");

    /* -129 and 127, as in the DWARF standard's table, then the least number and one below it. */
    int64_t values[3] = {0};
    Cursor numbers = cursor_new("\xff\x7e\xff\x00\x80\x80\x80\x80\x80\x80\x80\x80\x80\x7f"
                                "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x7e",
                                24);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        check_ok(cursor_sleb128(&numbers, &values[i], &error), &error);
    assert_memory_equal(values, ((int64_t[]){-129, 127, INT64_MIN}), sizeof values);
    check_fails(cursor_sleb128(&numbers, values, &error), &error, ANNEAL_ERROR_INVALID, "exceeds 64 bits");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_fields_then_fails_with_the_offset),
        cmocka_unit_test(leb128_stops_at_64_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
