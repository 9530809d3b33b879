#include "base/build_id.h"
#include "support/check.h"

static void hex_of_either_case_is_one_id(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    BuildId upper, raw;
    check_ok(build_id_parse(&upper, "00AB1f", &error), &error);
    check_ok(build_id_from_bytes(&raw, "\x00\xab\x1f", 3, &error), &error);
    assert_true(build_id_equal(&upper, &raw));
    assert_string_equal(build_id_hex(&upper).text, "00ab1f");
}

static void other_text_is_refused(G_GNUC_UNUSED void **state)
{
    g_autofree char *too_long = g_strnfill(2 * BUILD_ID_MAX_BYTES + 2, 'a');
    const char *texts[] = {"", "abc", "ab cd", "0xab", "../ab", too_long};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        BuildId id;
        check_fails(build_id_parse(&id, texts[i], &error), &error, ANNEAL_ERROR_INVALID, "is not a build-id");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hex_of_either_case_is_one_id),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
