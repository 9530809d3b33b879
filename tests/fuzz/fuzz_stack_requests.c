/* Selections, heartbeats, jobs and stored sums of stacks. The input is also set within well-formed text and within a
 * zstd frame, since syntax and checksums would otherwise hide the checks from the fuzzer. */
#include <zstd.h>

#include "service/history/contents.h"
#include "service/history/stored_stacks.h"
#include "service/hosts/heartbeat.h"
#include "service/hosts/orders.h"
#include "service/stacks/selection.h"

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
    g_autoptr(Contents) contents = contents_new();
    contents_add_stored(contents, bytes, &(Wanted){0}, NULL);
    StackSum *sum = contents_stacks(contents, "cpu");
    stored_stacks_add(sum, bytes, &(StackChoice){0});
    stored_stacks_add(sum, bytes, &(StackChoice){"group", &(BuildId){.size = 8}});
    contents_prune(contents, 4);
    g_autoptr(GBytes) encoded = contents_encode(contents, "");
    g_autoptr(Contents) again = contents_new();
    g_assert(contents_add_stored(again, encoded, &(Wanted){0}, NULL));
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
