#include "symbolizer/index/summary.h"

/* Startup files and static libraries often come from another compiler, so the one that made most bytes counts. */
static void choose_compiler(const GPtrArray *units, const GArray *coverage, IndexHeader *header)
{
    enum { RELEASES = 256 };
    uint64_t by_release[SYM_COMPILER_GO + 1][RELEASES] = {0}, by_compiler[SYM_COMPILER_GO + 1] = {0};
    for (guint i = 0; i < coverage->len; i++) {
        const Interval *part = intervals_at(coverage, i);
        const CodeUnit *unit = units->pdata[part->value];
        if (unit->is_assembly || unit->compiler == SYM_COMPILER_UNKNOWN)
            continue;
        by_compiler[unit->compiler] += part->end - part->begin;
        by_release[unit->compiler][MIN(unit->compiler_major, RELEASES - 1)] += part->end - part->begin;
    }
    for (uint32_t compiler = 0; compiler <= SYM_COMPILER_GO; compiler++) {
        if (by_compiler[compiler] > by_compiler[header->compiler])
            header->compiler = compiler;
    }
    for (uint32_t release = 0; release < RELEASES; release++) {
        if (by_release[header->compiler][release] > by_release[header->compiler][header->compiler_major])
            header->compiler_major = release;
    }
}

void index_summarize(const GPtrArray *units, const GArray *coverage, IndexHeader *header)
{
    choose_compiler(units, coverage, header);
    for (guint i = 0; i < units->len; i++) {
        const CodeUnit *unit = units->pdata[i];
        header->missing_split_units += unit->lacks_split;
        header->damaged_units += unit->is_damaged;
        if (unit->has_discriminators && unit->compiler == header->compiler)
            header->flags |= FLAG_DISCRIMINATORS;
    }
    header->detail = header->scope_bytes   ? SYM_DETAIL_SCOPES
                     : header->line_bytes  ? SYM_DETAIL_LINES
                     : header->named_bytes ? SYM_DETAIL_NAMES
                                           : SYM_DETAIL_NONE;
}
