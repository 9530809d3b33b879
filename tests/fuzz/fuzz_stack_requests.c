/* Selections, heartbeats, jobs and stored sums of stacks. The input is also set within well-formed text and within a
 * zstd frame, since syntax and checksums would otherwise hide the checks from the fuzzer. */
#include <zstd.h>

#include "service/hosts/heartbeat.h"
#include "service/hosts/orders.h"
#include "service/stacks/selection.h"
#include "service/stacks/stack_sum.h"

static void try_selection(const char *prefix, const char *text)
{
    g_autofree char *whole = g_strconcat(prefix, text, NULL);
    g_autoptr(json_t) selection = json_object();
    if (!selection_set_all(selection, whole, NULL))
        return;
    g_autoptr(json_t) base = selection_base(selection, selection);
    g_assert(json_equal(base, selection));
    g_autofree char *words = selection_describe(selection);
    g_assert(g_utf8_validate(words, -1, NULL));
    selection_finish(selection, NULL);
}

/* What a check returns must pass it again, unchanged. */
static void try_json(json_t *(*check)(const json_t *, GError **), const char *before, const char *text,
                     const char *after)
{
    g_autofree char *whole = g_strdelimit(g_strconcat(before, text, after, NULL), "'", '"');
    g_autoptr(json_t) request = json_loads(whole, 0, NULL);
    g_autoptr(json_t) checked = request ? check(request, NULL) : NULL;
    g_autoptr(json_t) again = checked ? check(checked, NULL) : NULL;
    g_assert(!checked || json_equal(checked, again));
}

static void try_stored_sum(const uint8_t *data, size_t size)
{
    void *frame = g_malloc(ZSTD_compressBound(size));
    g_autoptr(GBytes) bytes = g_bytes_new_take(frame, ZSTD_compress(frame, ZSTD_compressBound(size), data, size, 1));
    StackMark mark;
    g_autoptr(StoredStacks) stored = stored_stacks_open(bytes, &mark);
    if (!stored)
        return;
    g_autoptr(StackSum) sum = stack_sum_new();
    stack_sum_add_stored(sum, SIDE_SELECTED, stored);
    g_autoptr(GBytes) encoded = stack_sum_encode(sum, &mark);
    g_autoptr(StoredStacks) again = stored_stacks_open(encoded, &mark);
    g_assert(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    try_selection("", text);
    try_selection("since=", text);
    try_json(heartbeat_check, "{'sampler': 's', 'host': 'h', 'labels': ", text, "}");
    try_json(heartbeat_check, "{'sampler': 's', 'host': 'h', 'binaries': ['", text, "']}");
    try_json(heartbeat_check, "{'sampler': 's', 'host': 'h', 'jobs': [{'state': 'done', 'samples': ", text, "}]}");
    try_json(order_check, "{'events': ['", text, "']}");
    try_json(order_check, "{'services': ", text, "}");
    try_stored_sum(data, size);
    return 0;
}
