#include "symbolizer/sym_check.h"

static void finding_clear(void *data)
{
    SymFinding *finding = data;
    g_free(finding->cause);
    g_free(finding->remedy);
}

/* A finding WEAKENS or BLOCKS profiles, and may also be one that SPOILS symbolized frames. */
enum { WEAKENS = 0, BLOCKS = 1, SPOILS = 2 };

/* A smaller program may well have no line that needs a discriminator. */
enum { FEWEST_BYTES_WITH_DISCRIMINATORS = 1024 };

G_GNUC_PRINTF(5, 6)
static void add(GArray *findings, const char *code, unsigned effects, const char *remedy, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    SymFinding finding = {code, effects & BLOCKS, effects & SPOILS, g_strdup_vprintf(format, args), g_strdup(remedy)};
    va_end(args);
    g_array_append_val(findings, finding);
}

static const char *line_table_remedy(SymCompiler compiler)
{
    switch (compiler) {
    case SYM_COMPILER_CLANG:
        return "compile all of it with -gline-tables-only -fdebug-info-for-profiling";
    case SYM_COMPILER_GCC:
        return "compile all of it with -g1 or -g";
    case SYM_COMPILER_RUST:
        return "build with -Cdebuginfo=1, which is `debug = 1` in Cargo's release profile";
    default:
        return "compile with -g (clang: -gline-tables-only -fdebug-info-for-profiling), and if the binary is stripped "
               "give its debug file with --debug";
    }
}

static unsigned percent(uint64_t part, uint64_t whole)
{
    return whole ? (unsigned)(100.0 * (double)MIN(part, whole) / (double)whole) : 0;
}

/* These explain why lines or start lines are lacking, so where there is one it is the only message. */
static void check_files(GArray *findings, const SymIndexInfo *info)
{
    unsigned effects = SPOILS | (info->detail < SYM_DETAIL_SCOPES ? BLOCKS : WEAKENS);
    /* Without it, inlined functions lose their names and start lines, and a profile would be wrong. */
    if (info->missing_alt.size)
        add(findings, "missing_alt_file", BLOCKS | SPOILS, "put the file that `dwz -m` wrote beside the debug file",
            "the debug info continues in a dwz alt file with id %s, which is missing",
            build_id_hex(&info->missing_alt).text);
    if (info->missing_split_units)
        add(findings, "missing_split_dwarf", effects,
            "keep the .dwo files where the compiler wrote them, or their package beside the binary as BINARY.dwp, or "
            "compile without -gsplit-dwarf",
            "the .dwo file is missing or out of date for %u of its compilation units", info->missing_split_units);
    if (info->damaged_units)
        add(findings, "damaged_units", effects,
            "check the file with `llvm-dwarfdump --verify`, and copy or link it again",
            "the debug info is damaged in %u of its compilation units, which are left out", info->damaged_units);
}

static void check_lines(GArray *findings, const SymIndexInfo *info)
{
    const char *start_line_remedy = info->compiler == SYM_COMPILER_GO ? "build with Go 1.20 or later"
                                    : info->compiler == SYM_COMPILER_CLANG
                                        ? "add -fdebug-info-for-profiling to -gline-tables-only"
                                        : line_table_remedy(info->compiler);
    unsigned with_lines = percent(info->line_bytes, info->named_bytes);
    unsigned bare = percent(info->bare_line_bytes, info->line_bytes);
    if (info->detail < SYM_DETAIL_LINES)
        add(findings, "no_line_tables", BLOCKS | SPOILS, line_table_remedy(SYM_COMPILER_UNKNOWN), "it has %s",
            info->detail == SYM_DETAIL_NONE ? "no symbols and no line tables" : "symbols but no line tables");
    else if (info->detail < SYM_DETAIL_SCOPES)
        add(findings, "no_start_lines", BLOCKS, start_line_remedy,
            "its debug info does not say on which line each function starts, and profiles count lines from there");
    else if (bare >= 10)
        add(findings, "few_start_lines", WEAKENS, start_line_remedy,
            "for %u%% of its code, the debug info does not say on which line the function starts", bare);
    /* Startup code and the PLT never have lines, and can be most of a tiny program. */
    if (info->detail >= SYM_DETAIL_LINES && with_lines < 50 && info->named_bytes - info->line_bytes > 4096)
        add(findings, "few_line_tables", WEAKENS, line_table_remedy(info->compiler),
            "only %u%% of its code has line tables, and the rest gets no profile", with_lines);
}

GArray *sym_check(const SymIndexInfo *info)
{
    GArray *findings = g_array_new(FALSE, FALSE, sizeof(SymFinding));
    g_array_set_clear_func(findings, finding_clear);
    check_files(findings, info);
    if (findings->len == 0)
        check_lines(findings, info);
    bool is_llvm = info->compiler == SYM_COMPILER_CLANG || info->compiler == SYM_COMPILER_RUST;
    if (is_llvm && info->detail == SYM_DETAIL_SCOPES && !info->has_discriminators && !info->has_pseudo_probes &&
        info->scope_bytes >= FEWEST_BYTES_WITH_DISCRIMINATORS)
        add(findings, "no_discriminators", WEAKENS,
            info->compiler == SYM_COMPILER_CLANG ? "add -fdebug-info-for-profiling"
                                                 : "add -Zdebug-info-for-profiling, which needs a nightly rustc",
            "it has no discriminators, so branches and calls on one line share a count and unrolled loops count low");
    return findings;
}

bool sym_check_for_profiles(const SymIndexInfo *info, GError **error)
{
    g_autoptr(GArray) findings = sym_check(info);
    for (guint i = 0; i < findings->len; i++) {
        const SymFinding *finding = &g_array_index(findings, SymFinding, i);
        if (finding->blocks_profiles)
            return error_fail(error, ANNEAL_ERROR_INVALID, finding->remedy, "build %s cannot be profiled: %s",
                              build_id_hex(&info->id).text, finding->cause);
    }
    return true;
}

int64_t sym_check_richness(const SymIndexInfo *info)
{
    const uint64_t most = UINT64_C(1) << 48;
    uint64_t bytes = MIN(info->named_bytes, most) + MIN(info->line_bytes, most) + MIN(info->scope_bytes, most);
    uint64_t rank = (uint64_t)info->detail << 1 | (info->missing_alt.size == 0);
    return (int64_t)(rank << 56 | bytes << 1 | info->has_pseudo_probes);
}
