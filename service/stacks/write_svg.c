/* A flame graph, with the root on top. It is complete as a picture; flame_graph.js adds zooming and searching.
 *
 * Each frame is an <svg> of its own, which clips its text, and is placed in percent, so that the graph fits any
 * window. In a difference, a frame is as wide as the mean of its two shares, so code that has gone stays visible. */
#include <math.h>
#include <string.h>

#include "base/log.h"
#include "service/stacks/calls.h"

enum {
    WIDTH = 1200,
    FRAMES_PERCENT = 98,
    HEADER_HEIGHT = 92,
    ROW_HEIGHT = 18,
    FOOTER_HEIGHT = 12,
    MAX_NAME_CHARACTERS = 1000
};

/* Pixels. A label has a letter's width to spare, and is left out unless this many letters fit. */
#define LABEL_LETTER_WIDTH 6.7
enum { FEWEST_LABEL_LETTERS = 3 };

/* A share of the whole width. */
#define NARROWEST_DRAWN 0.0001
/* The least change of share that gets the deepest colour, so that noise between equal selections stays pale. */
#define STRONG_CHANGE 0.1

const char flame_graph_script[] = {
#include "flame_graph.inc"
};

typedef struct {
    int hue, saturation, lightness;
    const char *meaning;
} Colour;

enum { COLOUR_INLINED = PLACE_GROUP + 1, COLOUR_GREW, COLOUR_SHRANK };
static const Colour colours[] = {
    [PLACE_USER] = {30, 90, 68, "user"},
    [PLACE_KERNEL] = {200, 60, 72, "kernel"},
    [PLACE_UNNAMED] = {30, 12, 76, "no debug info"},
    [PLACE_GROUP] = {220, 20, 86, NULL},
    [COLOUR_INLINED] = {48, 85, 74, "inlined"},
    [COLOUR_GREW] = {4, 85, 66, "share grew"},
    [COLOUR_SHRANK] = {215, 85, 66, "share shrank"},
};

typedef struct {
    const NamedStacks *stacks;
    const Call *root;
    bool is_difference;
    double greatest_change;
    GString *out;
} Graph;

static double share_of(const Graph *graph, const Call *call, Side side)
{
    return graph->root->total[side] ? (double)call->total[side] / (double)graph->root->total[side] : 0;
}

static double change_of(const Graph *graph, const Call *call)
{
    return share_of(graph, call, SIDE_SELECTED) - share_of(graph, call, SIDE_BASE);
}

static double width_of(const Graph *graph, const Call *call)
{
    return (share_of(graph, call, SIDE_SELECTED) + share_of(graph, call, SIDE_BASE)) / (graph->is_difference ? 2 : 1);
}

static void append_colour(GString *out, Colour colour)
{
    g_string_append_printf(out, "fill=\"hsl(%d,%d%%,%d%%)\"", colour.hue, colour.saturation, colour.lightness);
}

static Colour colour_of(const Graph *graph, const Call *call)
{
    if (graph->is_difference) {
        enum { PALEST = 93 };
        double change = change_of(graph, call), strength = sqrt(fabs(change) / graph->greatest_change);
        Colour colour = colours[change > 0 ? COLOUR_GREW : COLOUR_SHRANK];
        colour.saturation = (int)(colour.saturation * MIN(1, 3 * strength));
        colour.lightness = (int)(PALEST - (PALEST - colour.lightness) * strength);
        return colour;
    }
    /* Neighbours differ a little, and a function looks the same in every graph. */
    guint hash = g_str_hash(call->name);
    Colour colour = colours[call->is_inlined ? COLOUR_INLINED : call->place->kind];
    colour.hue += (int)(hash % 13) - 6;
    colour.lightness += (int)(hash / 13 % 9) - 4;
    return colour;
}

/* Cuts text, which has no control characters, to that many. XML has no way at all to write U+FFFE and U+FFFF. */
static void append_text(GString *out, const char *text, int most)
{
    for (int left = most; *text && (left > 1 || !*g_utf8_next_char(text)); text = g_utf8_next_char(text), left--) {
        gunichar c = g_utf8_get_char(text);
        if (c == '<' || c == '>' || c == '&')
            g_string_append(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        else
            g_string_append_unichar(out, c == 0xfffe || c == 0xffff ? 0xfffd : c);
    }
    if (*text)
        g_string_append(out, "…");
}

static void append_users_text(GString *out, const char *text)
{
    g_autofree char *printable = log_printable(text);
    append_text(out, printable, MAX_NAME_CHARACTERS);
}

static void append_weight(const Graph *graph, uint64_t weight)
{
    static const struct {
        double size;
        const char *name;
    } times[] = {{3600e9, " h"}, {60e9, " min"}, {1e9, " s"}, {1e6, " ms"}, {1e3, " µs"}, {1, " ns"}},
      counts[] = {{1e15, "P"}, {1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}, {1, ""}};
    G_STATIC_ASSERT(sizeof times == sizeof counts);
    const __typeof__(times[0]) *unit = graph->stacks->is_time ? times : counts;
    while (unit->size > 1 && (double)weight < unit->size)
        unit++;
    double amount = (double)weight / unit->size;
    g_string_append_printf(graph->out, "%.*f%s",
                           unit->size == 1 || amount >= 100 ? 0
                           : amount >= 10                   ? 1
                                                            : 2,
                           amount, weight ? unit->name : "");
}

static void append_share(const Graph *graph, const Call *call, Side side)
{
    g_string_append_printf(graph->out, "%.2f%% (", 100 * share_of(graph, call, side));
    append_weight(graph, call->total[side]);
    g_string_append_c(graph->out, ')');
}

/* The name and, on a second line, the figures. */
static void append_tooltip(const Graph *graph, const Call *call)
{
    append_text(graph->out, call->name, MAX_NAME_CHARACTERS);
    g_string_append_c(graph->out, '\n');
    if (graph->is_difference) {
        g_string_append_printf(graph->out, "%+.2f points: from ", 100 * change_of(graph, call));
        append_share(graph, call, SIDE_BASE);
        g_string_append(graph->out, " to ");
    }
    append_share(graph, call, SIDE_SELECTED);
    if (!graph->is_difference && call->self[SIDE_SELECTED]) {
        g_string_append(graph->out, ", self ");
        append_weight(graph, call->self[SIDE_SELECTED]);
    }
    if (call->is_inlined)
        g_string_append(graph->out, ", inlined");
}

static void append_frame(const Graph *graph, const Call *call, double left, double width)
{
    GString *out = graph->out;
    g_string_append_printf(out, "<svg x=\"%.5f%%\" y=\"%u\" width=\"%.5f%%\" height=\"%d\"><title>", 100 * left,
                           call->depth * ROW_HEIGHT, 100 * width, ROW_HEIGHT - 1);
    append_tooltip(graph, call);
    g_string_append(out, "</title><rect width=\"100%\" height=\"100%\" ");
    append_colour(out, colour_of(graph, call));
    g_string_append(out, "/><text x=\"4\" y=\"12.5\">");
    int letters = (int)(width * WIDTH * FRAMES_PERCENT / 100 / LABEL_LETTER_WIDTH) - 1;
    if (letters >= FEWEST_LABEL_LETTERS)
        append_text(out, call->name, letters);
    g_string_append(out, "</text></svg>\n");
}

static void append_frames(const Graph *graph, const GArray *calls)
{
    g_autoptr(GArray) next_left = g_array_new(FALSE, TRUE, sizeof(double)); /* by depth */
    for (guint i = 0; i < calls->len && graph->out->len <= STACKS_MAX_OUTPUT_BYTES; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        double *lefts = (double *)g_array_set_size(next_left, call->depth + 2)->data;
        double left = lefts[call->depth + 1] = lefts[call->depth], width = width_of(graph, call);
        lefts[call->depth] += width;
        if (width >= NARROWEST_DRAWN)
            append_frame(graph, call, left, width);
    }
}

static void append_selection(const Graph *graph, Side side, const char *prefix, int y)
{
    g_string_append_printf(graph->out, "<text x=\"1%%\" y=\"%d\" class=\"note\">%s", y, prefix);
    append_weight(graph, graph->root->total[side]);
    g_string_append(graph->out, " · ");
    append_users_text(graph->out, graph->stacks->descriptions[side]);
    g_string_append(graph->out, "</text>\n");
}

static void append_legend(const Graph *graph)
{
    static const int plain[] = {PLACE_UNNAMED, PLACE_KERNEL, COLOUR_INLINED, PLACE_USER};
    static const int changes[] = {COLOUR_SHRANK, COLOUR_GREW};
    enum { LETTER_WIDTH = 7, SWATCH = 11, GAP = 14 };
    g_string_append(graph->out, "<svg x=\"99%\" y=\"16\" overflow=\"visible\">");
    int x = GAP;
    for (size_t i = 0; i < (graph->is_difference ? G_N_ELEMENTS(changes) : G_N_ELEMENTS(plain)); i++) {
        Colour colour = colours[graph->is_difference ? changes[i] : plain[i]];
        x -= (int)strlen(colour.meaning) * LETTER_WIDTH + SWATCH + GAP;
        g_string_append_printf(graph->out, "<rect x=\"%d\" width=\"%d\" height=\"%d\" ", x, SWATCH, SWATCH);
        append_colour(graph->out, colour);
        g_string_append_printf(graph->out, "/><text x=\"%d\" y=\"10\" class=\"note\">%s</text>", x + SWATCH + 4,
                               colour.meaning);
    }
    g_string_append(graph->out, "</svg>\n");
}

static void append_header(const Graph *graph, uint32_t rows)
{
    GString *out = graph->out;
    g_string_append_printf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n<title>", WIDTH,
                           HEADER_HEIGHT + rows * ROW_HEIGHT + FOOTER_HEIGHT);
    append_users_text(out, graph->stacks->event);
    g_string_append(out,
                    " flame graph</title>\n<style>text{font:12px sans-serif;fill:#1a1a1a}.note{fill:#555}"
                    "#heading{font-size:17px;font-weight:bold}#frames svg{cursor:pointer}"
                    "#frames text{font:11px monospace}#frames rect{stroke:#fff;stroke-opacity:.6}"
                    "#frames svg:hover rect{stroke:#000;stroke-opacity:1;stroke-width:2}"
                    "#frames .caller{opacity:.55}#frames .found rect{fill:#d9f}</style>\n"
                    "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n<text x=\"1%\" y=\"27\" id=\"heading\">");
    append_users_text(out, graph->stacks->event);
    g_string_append(out, graph->is_difference ? ": difference</text>\n" : "</text>\n");
    append_legend(graph);
    if (graph->is_difference)
        append_selection(graph, SIDE_BASE, "From ", 47);
    append_selection(graph, SIDE_SELECTED, graph->is_difference ? "To " : "", graph->is_difference ? 63 : 47);
    g_string_append(out, "<text x=\"1%\" y=\"84\" id=\"details\"/>\n");
}

GBytes *write_flame_graph(const NamedStacks *stacks)
{
    g_auto(Calls) calls = calls_of(stacks);
    Graph graph = {stacks, &g_array_index(calls.calls, Call, TREE_ROOT), stacks->descriptions[SIDE_BASE] != NULL,
                   STRONG_CHANGE, g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n")};
    uint32_t rows = 1;
    for (guint i = 0; i < calls.calls->len; i++) {
        const Call *call = &g_array_index(calls.calls, Call, i);
        graph.greatest_change = MAX(graph.greatest_change, fabs(change_of(&graph, call)));
        if (width_of(&graph, call) >= NARROWEST_DRAWN)
            rows = MAX(rows, call->depth + 1);
    }
    append_header(&graph, rows);
    g_string_append_printf(graph.out, "<svg id=\"frames\" x=\"1%%\" y=\"%d\" width=\"%d%%\">\n", HEADER_HEIGHT,
                           FRAMES_PERCENT);
    append_frames(&graph, calls.calls);
    if (graph.out->len > STACKS_MAX_OUTPUT_BYTES) {
        g_string_free(graph.out, TRUE);
        return NULL;
    }
    g_string_append_printf(graph.out, "</svg>\n<script><![CDATA[%s]]></script>\n</svg>\n", flame_graph_script);
    return g_string_free_to_bytes(graph.out);
}
