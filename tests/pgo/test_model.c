/* Merging, trimming, comparing and storing, on profiles made by hand. */
#include "pgo/compare.h"
#include "pgo/format.h"
#include "pgo/merge.h"
#include "pgo/model.h"
#include "support/check.h"

#include <elf.h>

static const ProfileFlavor LLVM = {EM_X86_64, SCHEME_LLVM, 0};

/* Gives a scope ten lines from first on. The text of the n-th starts in column n, and it ran count / n times. */
static ProfileScope *fill(ProfileScope *scope, uint32_t first, uint64_t count)
{
    for (uint32_t n = 1; n <= 10; n++) {
        ProfileLine *line = scope_line(scope, (Location){first + n - 1, 0});
        line->count += count / n;
        line->columns = column_bit(n);
    }
    scope->total += 10 * count;
    return scope;
}

static ProfileScope *add_function(Profile *profile, const char *name, uint32_t first, uint64_t count)
{
    ProfileScope *scope = profile_function(profile, profile_intern(profile, name));
    scope->head += count;
    return fill(scope, first, count);
}

static void add_inlined(Profile *profile, ProfileScope *caller, const char *name, uint32_t first, uint64_t count)
{
    fill(scope_inlined(caller, (Location){20, 0}, profile_intern(profile, name)), first, count);
    caller->total += 10 * count;
}

static Profile *two_functions(uint64_t search, uint64_t ingest)
{
    Profile *profile = profile_new(LLVM);
    add_function(profile, "search", 1, search);
    add_function(profile, "ingest", 1, ingest);
    return profile;
}

static ProfileScope *function_of(Profile *profile, const char *name)
{
    ProfileScope *scope = g_tree_lookup(profile->functions, name);
    assert_non_null(scope);
    return scope;
}

static uint64_t count_at(ProfileScope *scope, uint32_t offset)
{
    return scope_line(scope, (Location){offset, 0})->count;
}

static Profile *merge_two(const Profile *newer, const Profile *older, double older_weight)
{
    GError *error = NULL;
    Profile *sum = profile_merge((ProfilePart[]){{newer, 1}, {older, older_weight}}, 2, &error);
    check_ok(sum, &error);
    return sum;
}

static void unchanged_functions_add_up_by_weight(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) newer = two_functions(1000, 0);
    g_autoptr(Profile) older = two_functions(4000, 600);
    g_autoptr(Profile) sum = merge_two(newer, older, 0.5);
    assert_int_equal(function_of(sum, "search")->head, 3000);
    assert_int_equal(count_at(function_of(sum, "search"), 2), 1500);
    assert_int_equal(count_at(function_of(sum, "ingest"), 1), 300);
}

static void a_changed_function_takes_the_new_shape_and_keeps_its_heat(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) newer = profile_new(LLVM);
    add_function(newer, "search", 4, 1000);
    g_autoptr(Profile) older = two_functions(9000, 600);
    add_inlined(older, function_of(older, "ingest"), "search", 1, 2000);
    g_autoptr(Profile) sum = merge_two(newer, older, 1);

    ProfileScope *search = function_of(sum, "search"), *inlined = function_of(sum, "ingest")->inlined->pdata[0];
    assert_int_equal(search->lines->len, 10);
    assert_int_equal(search->head, 10000);
    assert_int_equal(count_at(search, 4), 10000);
    assert_int_equal(inlined->lines->len, 10);
    assert_int_equal(count_at(inlined, 4), 2000);
    assert_int_equal(count_at(function_of(sum, "ingest"), 1), 600);
}

static void checksums_decide_for_pseudo_probes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) newer = two_functions(1000, 1000);
    g_autoptr(Profile) older = two_functions(1000, 1000);
    function_of(newer, "search")->checksum = 2;
    function_of(older, "search")->checksum = 1;
    scope_line(function_of(older, "search"), (Location){1, 0})->count = 77;
    g_autoptr(Profile) sum = merge_two(newer, older, 1);
    assert_int_equal(function_of(sum, "search")->checksum, 2);
    assert_int_equal(count_at(function_of(sum, "search"), 1), 2000);
}

static void flavors_do_not_mix(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) clang = two_functions(1, 1);
    g_autoptr(Profile) gcc = two_functions(1, 1);
    gcc->flavor = (ProfileFlavor){EM_AARCH64, SCHEME_GCC, 14};
    GError *error = NULL;
    check_fails(profile_merge((ProfilePart[]){{clang, 1}, {gcc, 1}}, 2, &error), &error, ANNEAL_ERROR_INVALID,
                "x86_64/llvm and aarch64/gcc14");
    assert_true(profile_drift(clang, gcc) == 1);
    assert_string_equal(profile_format_for(gcc->flavor)->name, "gcc14");
}

static bool publishes(const Profile *published, const Profile *candidate)
{
    return profile_drift_is_real(profile_drift(published, candidate), 100000);
}

static void only_real_drift_publishes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) day = two_functions(80000, 20000);
    g_autoptr(Profile) longer_day = two_functions(8000000, 2000000);
    g_autoptr(Profile) night = two_functions(20000, 80000);
    assert_true(profile_drift(day, longer_day) == 0);
    assert_false(publishes(day, night));

    g_autoptr(Profile) rebuilt = profile_new(LLVM);
    add_inlined(rebuilt, add_function(rebuilt, "ingest", 1, 20000), "search", 1, 80000);
    scope_line(function_of(day, "ingest"), (Location){20, 0})->count = 80000;
    assert_false(publishes(day, rebuilt));

    g_autoptr(Profile) new_feature = two_functions(80000, 20000);
    add_function(new_feature, "rank", 1, 30000);
    assert_true(publishes(longer_day, new_feature));
    assert_false(profile_drift_is_real(profile_drift(longer_day, new_feature), 100));

    g_autoptr(Profile) other_branch = two_functions(80000, 20000);
    scope_line(function_of(other_branch, "search"), (Location){10, 0})->count *= 40;
    assert_true(publishes(longer_day, other_branch));
}

static void changes_come_largest_first(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) before = two_functions(8000, 2000);
    g_autoptr(Profile) after = profile_new(LLVM);
    add_function(after, "search", 5, 8000);
    add_function(after, "ingest", 1, 1500);
    add_function(after, "rank", 1, 500);
    g_autoptr(GArray) changes = profile_changes(before, after, 2);
    assert_int_equal(changes->len, 2);
    const ProfileChange *list = (const ProfileChange *)changes->data;
    assert_string_equal(list[0].function, "search");
    assert_true(list[0].source_changed && !list[1].source_changed);
    assert_float_equal(list[0].share_after, 0.8, 1e-6);
}

static void trimming_keeps_all_that_is_warm(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = two_functions(1000000, 200);
    add_function(profile, "once", 1, 50);
    add_inlined(profile, function_of(profile, "search"), "report", 1, 0);
    scope_line(function_of(profile, "search"), (Location){30, 0});
    g_autoptr(Profile) trimmed = profile_trim(profile);
    assert_null(g_tree_lookup(trimmed->functions, "once"));
    assert_int_equal(count_at(function_of(trimmed, "ingest"), 1), 200);
    ProfileScope *search = function_of(trimmed, "search");
    assert_int_equal(search->lines->len, 11);
    assert_int_equal(((ProfileScope *)search->inlined->pdata[0])->lines->len, 0);
}

/* Adds the same seeded entries, in an order that follows stride. */
static Profile *random_profile(uint32_t seed, uint32_t stride, ProfileScheme scheme)
{
    enum { ENTRIES = 101 };
    static const char *const names[] = {"a", "b.__uniq.1", "_Z1cv", "main.(*T).d", "e"};
    Profile *profile = profile_new((ProfileFlavor){EM_X86_64, scheme, scheme == SCHEME_GCC ? 14 : 0});
    for (uint32_t i = 0; i < ENTRIES; i++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed * ENTRIES + i * stride % ENTRIES);
        const char *name = profile_intern(profile, names[g_rand_int(random) % 5]);
        const char *callee = profile_intern(profile, names[g_rand_int(random) % 5]);
        Location at = {g_rand_int(random) % 4, g_rand_int(random) % 3};
        uint64_t count = UINT64_MAX >> g_rand_int_range(random, 0, 64);
        ProfileScope *scope = profile_function(profile, name);
        scope->total = saturating_add(scope->total, count);
        profile_add_symbol(profile, &(ProfileSymbol){name, name, count, 16, "main", count / 2}, 1);
        while (g_rand_boolean(random))
            scope = scope_inlined(scope, at, callee);
        scope_add_call(scope, at, callee, count);
        scope_line(scope, at)->count = saturating_add(scope_line(scope, at)->count, count);
    }
    return profile;
}

static void bytes_depend_on_neither_order_nor_storage(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 0; seed < 4 * SCHEME_KINDS; seed++) {
        g_autoptr(Profile) first = random_profile(seed, 1, seed % SCHEME_KINDS);
        g_autoptr(Profile) shuffled = random_profile(seed, seed + 2, seed % SCHEME_KINDS);
        g_autoptr(GBytes) stored = profile_encode(shuffled);
        GError *error = NULL;
        g_autoptr(Profile) second = profile_decode(stored, &error);
        check_ok(second, &error);
        g_autoptr(GBytes) stored_first = profile_encode(first);
        assert_true(g_bytes_equal(stored, stored_first));
        for (const ProfileFormat *format = profile_formats(); format->name; format++) {
            if (!format->from_profile || !profile_format_accepts(format, first->flavor, NULL))
                continue;
            g_autoptr(GBytes) a = profile_format_write(format, first, NULL);
            g_autoptr(GBytes) b = profile_format_write(format, second, NULL);
            assert_true(g_bytes_equal(a, b));
        }
        g_autoptr(GBytes) cut = g_bytes_new_from_bytes(stored, 0, g_bytes_get_size(stored) - 1);
        check_fails(profile_decode(cut, &error), &error, ANNEAL_ERROR_INVALID, "stored profile");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unchanged_functions_add_up_by_weight),
        cmocka_unit_test(a_changed_function_takes_the_new_shape_and_keeps_its_heat),
        cmocka_unit_test(checksums_decide_for_pseudo_probes),
        cmocka_unit_test(flavors_do_not_mix),
        cmocka_unit_test(only_real_drift_publishes),
        cmocka_unit_test(changes_come_largest_first),
        cmocka_unit_test(trimming_keeps_all_that_is_warm),
        cmocka_unit_test(bytes_depend_on_neither_order_nor_storage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
