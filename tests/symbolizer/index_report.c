/* For the Python tests: indexes the given files as the server does, and prints what the index holds as JSON. */
#include <jansson.h>
#include <stdio.h>

#include "symbolizer/indexer.h"
#include "symbolizer/local_index.h"
#include "symbolizer/sym_check.h"

static json_t *describe_findings(const SymIndexInfo *info)
{
    g_autoptr(GArray) findings = sym_check(info);
    json_t *described = json_object();
    for (guint i = 0; i < findings->len; i++) {
        const SymFinding *finding = &g_array_index(findings, SymFinding, i);
        json_object_set_new(described, finding->code,
                            json_pack("{sbssss}", "blocks", finding->blocks_profiles, "cause", finding->cause, "remedy",
                                      finding->remedy));
    }
    return described;
}

/* Each piece comes with the frames of its spans, as a profile's builder walks them. */
static json_t *describe_piece(const SymIndex *index, SymPiece piece)
{
    json_t *spans = json_array();
    SymSpan span = {.end = piece.begin};
    while (span.end < piece.end) {
        SymFrame frames[SYM_MAX_FRAMES];
        size_t count = sym_index_lookup(index, span.end, frames, &span);
        json_t *chain = json_array();
        for (const SymFrame *frame = frames; frame < frames + count; frame++)
            json_array_append_new(
                chain, json_pack("[siii]", frame->function, frame->start_line, frame->line, frame->discriminator));
        json_array_append_new(spans, json_pack("[IIo]", (json_int_t)span.begin, (json_int_t)span.end, chain));
    }
    return json_pack("{sIsIsssssbso}", "begin", (json_int_t)piece.begin, "end", (json_int_t)piece.end, "function",
                     piece.function, "symbol", piece.symbol, "is_entry", piece.is_entry, "spans", spans);
}

static json_t *describe(const SymIndex *index)
{
    static const char *const details[] = {"none", "names", "lines", "scopes"};
    static const char *const compilers[] = {"unknown", "clang", "gcc", "rust", "go"};
    const SymIndexInfo *info = sym_index_info(index);
    json_t *pieces = json_array();
    for (size_t i = 0; i < sym_index_piece_count(index); i++)
        json_array_append_new(pieces, describe_piece(index, sym_index_piece(index, i)));
    size_t probe_bytes;
    sym_index_section(index, SYM_SECTION_PSEUDO_PROBE, &probe_bytes);
    return json_pack("{ss ss ss ss si sb sb sb sb sI sI so so}", "id", build_id_hex(&info->id).text, "missing_alt",
                     build_id_hex(&info->missing_alt).text, "detail", details[info->detail], "compiler",
                     compilers[info->compiler], "release", info->compiler_major, "discriminators",
                     info->has_discriminators, "fs_discriminators", info->has_fs_discriminators, "unique_names",
                     info->has_unique_names, "bolt", info->is_bolt_output, "probe_bytes", (json_int_t)probe_bytes,
                     "richness", (json_int_t)sym_check_richness(info), "findings", describe_findings(info), "pieces",
                     pieces);
}

static bool report(char **paths, bool search, const char *index_path, const IndexerLimits *limits, GError **error)
{
    g_auto(GStrv) found = search ? local_index_find_files(paths[0], paths[1], error) : g_strdupv(paths);
    if (!found || !indexer_run((const char *const *)found, index_path, limits, error))
        return false;
    g_autoptr(SymIndex) index = sym_index_open(index_path, error);
    if (!index)
        return false;
    json_t *described = describe(index);
    json_dumpf(described, stdout, JSON_COMPACT);
    json_decref(described);
    return true;
}

int main(int argc, char **argv)
{
    int megabytes = 0, seconds = 0, threads = 0;
    gboolean search = FALSE;
    const GOptionEntry entries[] = {
        {"search", 0, 0, G_OPTION_ARG_NONE, &search, "Add the files that `anneal register` would find", NULL},
        {"megabytes", 0, 0, G_OPTION_ARG_INT, &megabytes, NULL, NULL},
        {"seconds", 0, 0, G_OPTION_ARG_INT, &seconds, NULL, NULL},
        {"threads", 0, 0, G_OPTION_ARG_INT, &threads, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("INDEX FILE...");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(context, &argc, &argv, &error))
        report(argv + 2, search, argv[1], &(IndexerLimits){(uint64_t)megabytes << 20, seconds, threads, false}, &error);
    return error ? error_report(error) : 0;
}
