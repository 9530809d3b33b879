#include "base/terms.h"
#include "support/check.h"

static void any_terms_survive_a_list(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        char words[3][6] = {0};
        for (int i = 0; i < 15; i++)
            words[i / 5][i % 5] = ",\\=x\xff"[g_rand_int_range(random, 0, 5)];
        g_autofree char *list = terms_join((char *[]){words[0], words[1], words[2], NULL});
        g_auto(GStrv) terms = terms_split(list);
        assert_int_equal(g_strv_length(terms), 3);
        for (int i = 0; i < 3; i++)
            assert_string_equal(g_strstrip(terms[i]), words[i]);
    }
}

static void only_a_comma_is_escaped(G_GNUC_UNUSED void **state)
{
    g_auto(GStrv) terms = terms_split("cgroup=/a\\x2db,zones=a\\,b");
    assert_true(g_strv_equal((const char **)terms, (const char *[]){"cgroup=/a\\x2db", "zones=a,b", NULL}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_terms_survive_a_list),
                                       cmocka_unit_test(only_a_comma_is_escaped)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
