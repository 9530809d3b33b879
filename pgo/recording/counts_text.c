/* Counts by address, as llvm-profgen's --unsymbolized-profile and create_llvm_prof's --profiler=text take them:
 * lists of FROM-TO:COUNT (ranges), ADDRESS:COUNT (points) and FROM->TO:COUNT (branches), each after its length. */
#include <string.h>

#include "pgo/recording/readers.h"
#include "pgo/saturate.h"

enum { PAGE_BYTES = 4096 };

bool counts_text_detect(Cursor start)
{
    g_autofree char *text = g_strndup((const char *)start.at, MIN(cursor_remaining(&start), 200));
    return g_regex_match_simple("\\A(\\s*\\d+\\s*\\n)+\\s*(0x)?[0-9a-f]+(->?(0x)?[0-9a-f]+)?:\\d", text,
                                G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool take_number(char **at, guint base, uint64_t *value)
{
    char *start = *at;
    *value = g_ascii_isxdigit(*start) ? g_ascii_strtoull(start, at, base) : 0;
    return *at != start;
}

static bool parse_row(char *at, CountKind *kind, CountRow *row)
{
    if (!take_number(&at, 16, &row->from))
        return false;
    row->to = row->from;
    *kind = g_str_has_prefix(at, "->") ? COUNT_BRANCH : *at == '-' ? COUNT_RANGE : COUNT_POINT;
    at += *kind == COUNT_BRANCH ? 2 : *kind == COUNT_RANGE;
    if ((*kind != COUNT_POINT && !take_number(&at, 16, &row->to)) || *at != ':')
        return false;
    at++;
    return take_number(&at, 10, &row->count) && !*at;
}

static void add_row(Counts *counts, CountKind kind, CountRow row, const Code *code, uint64_t base)
{
    row.from = code_instruction_length(code, row.from + base) ? row.from + base : 0;
    uint32_t to_length = code_instruction_length(code, row.to + base);
    row.to = to_length ? row.to + base : 0;
    row.to_length = kind == COUNT_RANGE ? to_length : 0;
    if (kind == COUNT_POINT)
        row.count = saturating_multiply(row.count, DEFAULT_SAMPLE_NS);
    if (kind == COUNT_BRANCH ? row.from || row.to : row.from && row.to - row.from < COUNT_MAX_RANGE_BYTES)
        counts_add(counts, kind, row);
}

static bool read_rows(Input *input, Counts *counts, const Code *code, uint64_t base, GError **error)
{
    uint64_t rows_to_come = 0;
    const char *line = NULL;
    for (size_t length = 0, number = 1; input_next_line(input, &line, &length); number++) {
        g_autofree char *text = g_strstrip(g_strndup(line, length));
        CountKind kind = COUNT_POINT;
        CountRow row = {0};
        if (!*text || g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &rows_to_come, NULL))
            continue;
        if (parse_row(text, &kind, &row)) {
            add_row(counts, kind, row, code, base);
            rows_to_come -= rows_to_come > 0;
        } else if (line[length - 1] == '\n') {
            return error_fail(error, ANNEAL_ERROR_INVALID, "a row is FROM-TO:COUNT, FROM->TO:COUNT or ADDRESS:COUNT",
                              "line %zu of %s is not a row of counts", number, input->name);
        }
    }
    if (rows_to_come)
        recording_warn_cut(input, "a list is shorter than its length says");
    return true;
}

Batch *counts_text_read(Input *input, const RecordingOptions *options, GError **error)
{
    if (!options->binary) {
        error_set(error, ANNEAL_ERROR_INVALID, "use `anneal convert --binary`",
                  "%s is a list of counts, which does not say what binary it is for", input->name);
        return NULL;
    }
    g_autoptr(Code) code = code_open(options->binary, error);
    if (!code)
        return NULL;
    uint64_t first_page = g_array_index(code->image->segments, ElfSegment, 0).vaddr / PAGE_BYTES * PAGE_BYTES;
    g_autoptr(Batch) batch = batch_new();
    Counts *counts = batch_add_binary(batch, &code->image->id, options->binary)->counts;
    if (!read_rows(input, counts, code, options->counts_are_offsets ? first_page : 0, error))
        return NULL;
    /* Where a file has both, the points are the same samples over again. */
    if (counts_range_bytes(counts) > 0)
        counts_scale(counts, COUNT_POINT, 0);
    return g_steal_pointer(&batch);
}
