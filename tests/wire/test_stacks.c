/* Random stacks come back from the wire as they went in. */
#include <inttypes.h>

#include "support/check.h"
#include "wire/batch.h"
#include "wire/stacks_codec.h"

static uint32_t random_frame(Stacks *stacks, GRand *random)
{
    int choice = g_rand_int_range(random, 0, 6);
    if (choice < 2)
        return stacks_named_frame(stacks, choice ? FRAME_KERNEL : FRAME_NAMED, "name");
    BuildId id = {8, {choice % 2}};
    return stacks_native_frame(stacks, stacks_module(stacks, &id, "/path"), choice < 4 ? 0 : UINT64_MAX);
}

/* A sum, so that the order of the stacks is no part of it. */
static uint64_t digest(const Stacks *stacks, const EventStacks *event)
{
    uint64_t sum = 0;
    for (guint i = 0; i < event->stacks->len; i++) {
        const Stack *stack = &g_array_index(event->stacks, Stack, i);
        g_autoptr(GString) text = g_string_new(event->event);
        g_string_append_printf(text, "%d %" PRIu64 " %" PRIu64, stack->end, stack->samples, stack->value);
        for (uint32_t n = 0; n < stack->depth; n++) {
            const StackFrame *frame = stacks->frames->pdata[stack_frames(event, stack)[n]];
            g_string_append_printf(text, ";%d %u %" PRIx64, frame->kind, frame->module, frame->address);
        }
        sum += g_str_hash(text->str);
    }
    return sum;
}

static void stacks_survive_the_wire(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Batch) batch = batch_new();
    for (int i = 0; i < 2000; i++) {
        uint32_t frames[STACK_MAX_DEPTH];
        Stack stack = {0, i ? g_rand_int_range(random, 1, 7) : STACK_MAX_DEPTH, i % STACK_ENDS, i, g_rand_int(random)};
        for (uint32_t n = 0; n < stack.depth; n++)
            frames[n] = random_frame(batch->stacks, random);
        event_stacks_add(stacks_event(batch->stacks, i % 2 ? EVENT_CPU : EVENT_OFF_CPU), frames, stack);
    }
    g_autoptr(GBytes) bytes = batch_encode(batch);
    g_autoptr(Batch) again = batch_decode(bytes, NULL);
    assert_non_null(again);
    assert_int_equal(again->stacks->frames->len, 6);
    for (guint i = 0; i < 2; i++)
        assert_int_equal(digest(again->stacks, again->stacks->events->pdata[i]),
                         digest(batch->stacks, batch->stacks->events->pdata[i]));
}

static void a_frame_that_is_not_there_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Batch) batch = batch_new();
    uint32_t frame = stacks_named_frame(batch->stacks, FRAME_NAMED, "name");
    event_stacks_add(stacks_event(batch->stacks, EVENT_CPU), &frame, (Stack){.depth = 1});
    g_autoptr(Arena) arena = arena_new();
    Pb__Stacks *message = stacks_to_message(batch->stacks, arena);
    for (int step = -1; step <= 1; step++) {
        g_autoptr(Stacks) read = stacks_new();
        message->events[0]->frame_step[0] = step;
        assert_int_equal(stacks_read_message(read, message, NULL), step == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(stacks_survive_the_wire),
                                       cmocka_unit_test(a_frame_that_is_not_there_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
