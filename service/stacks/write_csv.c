/* A row for each function or source line, for spreadsheets. */
#include <string.h>

#include "base/log.h"
#include "service/stacks/flat.h"

/* Without it, Excel reads the file in the local code page. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text that a spreadsheet could take for a formula gets an apostrophe. That goes for the text after a separator too,
 * since a spreadsheet that splits at semicolons does not see our quotes. */
static void append_text(GString *out, const char *text)
{
    g_autofree char *printable = log_printable(text);
    bool may_start_cell = true;
    g_string_append_c(out, '"');
    for (const char *at = printable; *at; at++) {
        if (may_start_cell && strchr("=+-@", *at))
            g_string_append_c(out, '\'');
        if (*at == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *at);
        may_start_cell = *at == ';' || (may_start_cell && (*at == ' ' || *at == '"'));
    }
    g_string_append(out, "\",");
}

static GBytes *write_rows(const NamedStacks *stacks, FlatUnit unit)
{
    g_auto(Flat) flat = flat_of(stacks, unit);
    bool has_base = stacks->descriptions[SIDE_BASE] != NULL;
    const char *weight = stacks->is_time ? "ns" : "events";
    g_autoptr(GString) out = g_string_new(BYTE_ORDER_MARK "function,kind,file,");
    g_string_append_printf(out, "%sself_%s,total_%s", unit == FLAT_LINES ? "line," : "", weight, weight);
    if (has_base)
        g_string_append_printf(out, ",base_self_%s,base_total_%s", weight, weight);
    g_string_append(out, "\r\n");
    for (guint i = 0; i < flat.rows->len; i++) {
        const FlatRow *row = flat.rows->pdata[i];
        if (row->place->kind == PLACE_GROUP || !row->share || (unit == FLAT_LINES && !row->line->line))
            continue;
        append_text(out, row->line->function);
        append_text(out, row->kind);
        append_text(out, row->line->file);
        if (unit == FLAT_LINES)
            g_string_append_printf(out, "%u,", row->line->line);
        for (Side side = 0; side < (has_base ? SIDES : SIDE_BASE); side++)
            g_string_append_printf(out, "%s%" G_GUINT64_FORMAT ",%" G_GUINT64_FORMAT, side ? "," : "", row->self[side],
                                   row->total[side]);
        g_string_append(out, "\r\n");
        if (out->len > STACKS_MAX_OUTPUT_BYTES)
            return NULL;
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}

GBytes *write_functions_csv(const NamedStacks *stacks)
{
    return write_rows(stacks, FLAT_FUNCTIONS);
}

GBytes *write_lines_csv(const NamedStacks *stacks)
{
    return write_rows(stacks, FLAT_LINES);
}
