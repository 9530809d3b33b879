/* Reading the columns that protobuf-c has packed. */
#include <batch.pb-c.h>

#include "support/check.h"
#include "wire/columns.h"

static void *allocate(void *arena, size_t size)
{
    return arena_array(arena, size, 1);
}

static void keep(void *arena G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

static Pb__Branches *unpack(const uint8_t *bytes, size_t size, Arena *arena)
{
    ProtobufCAllocator allocator = {allocate, keep, arena};
    const ProtobufCMessageDescriptor *type = &pb__branches__descriptor;
    ProtobufCMessage *message = protobuf_c_message_unpack(columns_view_of(type), &allocator, size, bytes);
    return message && columns_decode(message, type, &allocator) ? (Pb__Branches *)message : NULL;
}

static void test_numbers_of_any_length_and_mix(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Arena) arena = arena_new();
        Pb__Branches *sent = arena_message(arena, &pb__branches__descriptor);
        int count = g_rand_int_range(chance, 1, 40), one_in = g_rand_int_range(chance, 1, 12);
        COLUMN(sent, source_step, count), COLUMN(sent, from_offset, count);
        for (int i = 0; i < count; i++) {
            int shift = g_rand_int_range(chance, 0, one_in) ? 58 : g_rand_int_range(chance, 0, 64);
            int64_t value = (int64_t)((uint64_t)g_rand_int(chance) << 32 | g_rand_int(chance)) >> shift;
            APPEND(sent, source_step, (int32_t)value);
            APPEND(sent, from_offset, value);
        }
        uint8_t *bytes = arena_array(arena, pb__branches__get_packed_size(sent), 1);
        const Pb__Branches *read = unpack(bytes, pb__branches__pack(sent, bytes), arena);
        assert_true(read && read->n_source_step == sent->n_source_step && read->n_from_offset == sent->n_from_offset);
        assert_memory_equal(read->source_step, sent->source_step, count * sizeof(int32_t));
        assert_memory_equal(read->from_offset, sent->from_offset, count * sizeof(int64_t));
    }
}

static void test_a_cut_or_overlong_number_is_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const uint8_t cut[] = {0x12, 2, 1, 0x80};
    const uint8_t overlong[] = {0x12, 11, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 1};
    assert_null(unpack(cut, sizeof cut, arena));
    assert_null(unpack(overlong, sizeof overlong, arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_of_any_length_and_mix),
        cmocka_unit_test(test_a_cut_or_overlong_number_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
