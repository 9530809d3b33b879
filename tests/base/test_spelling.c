#include "base/spelling.h"
#include "support/check.h"

static const char *const commands[] = {"pull", "pin", "register", "unregister", NULL};

static void suggests_the_nearest(G_GNUC_UNUSED void **state)
{
    assert_string_equal(spelling_nearest("pul", commands), "pull");
    assert_string_equal(spelling_nearest("PIN", commands), "pin");
    assert_string_equal(spelling_nearest("regsiter", commands), "register");
}

static void suggests_nothing_far_off(G_GNUC_UNUSED void **state)
{
    assert_null(spelling_nearest("symbolize", commands));
    assert_null(spelling_nearest("", commands));
    g_autofree char *endless = g_strnfill(100000, 'p');
    assert_null(spelling_nearest(endless, commands));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suggests_the_nearest),
        cmocka_unit_test(suggests_nothing_far_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
