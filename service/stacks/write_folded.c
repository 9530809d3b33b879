/* A line for each stack: its frames from the root on, joined by semicolons, and its weight. A difference has the
 * base's weight and then the selection's, which is how flamegraph.pl takes one. */
#include "service/stacks/calls.h"

GBytes *write_folded(const NamedStacks *stacks)
{
    g_auto(Calls) calls = calls_of(stacks);
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GArray) path_lengths = g_array_new(FALSE, TRUE, sizeof(size_t)); /* by depth */
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = TREE_ROOT + 1; i < calls.calls->len; i++) {
        const Call *call = &g_array_index(calls.calls, Call, i);
        g_array_set_size(path_lengths, call->depth);
        g_string_truncate(path, g_array_index(path_lengths, size_t, call->depth - 1));
        if (call->depth > 1)
            g_string_append_c(path, ';');
        size_t name_at = path->len;
        g_strdelimit(g_string_append(path, call->name)->str + name_at, ";", ':');
        g_array_append_vals(path_lengths, &(size_t){path->len}, 1);

        if (!call->self[SIDE_SELECTED] && !call->self[SIDE_BASE])
            continue;
        if (out->len + path->len > STACKS_MAX_OUTPUT_BYTES)
            return NULL;
        g_string_append_len(out, path->str, (gssize)path->len);
        if (stacks->descriptions[SIDE_BASE])
            g_string_append_printf(out, " %" G_GUINT64_FORMAT, call->self[SIDE_BASE]);
        g_string_append_printf(out, " %" G_GUINT64_FORMAT "\n", call->self[SIDE_SELECTED]);
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
