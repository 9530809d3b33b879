#include "pgo/writers.h"

/* clang cuts branch weights off at 32 bits, and sums the inlined copies of a line before it does. */
static const uint64_t LARGEST_COUNT = UINT64_C(1) << 30;

double writer_scale_for(uint64_t largest)
{
    double factor = 1;
    for (; largest > LARGEST_COUNT; largest /= 2)
        factor /= 2;
    return factor;
}

void put_u32(GString *out, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    g_string_append_len(out, (const char *)&value, sizeof value);
}

void put_u64(GString *out, uint64_t value)
{
    value = GUINT64_TO_LE(value);
    g_string_append_len(out, (const char *)&value, sizeof value);
}

void put_uleb128(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

LineCalls writer_calls_at(const ProfileScope *scope, const ProfileLine *line, guint *next)
{
    guint first = *next;
    while (*next < scope->calls->len &&
           location_compare(g_array_index(scope->calls, ProfileCall, *next).at, line->at) == 0)
        (*next)++;
    return *next == first ? (LineCalls){0}
                          : (LineCalls){&g_array_index(scope->calls, ProfileCall, first), *next - first};
}

typedef struct {
    Summary summary;
    GArray *counts; /* uint64_t; those that are not 0 */
} SummaryInput;

static void collect_counts(const ProfileScope *scope, void *data)
{
    SummaryInput *input = data;
    input->summary.lines += scope->lines->len;
    input->summary.largest_head = MAX(input->summary.largest_head, scope->head);
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        input->summary.total = saturating_add(input->summary.total, line->count);
        input->summary.largest = MAX(input->summary.largest, line->count);
        if (line->count)
            g_array_append_val(input->counts, line->count);
    }
}

static int largest_first(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)b, *(const uint64_t *)a);
}

Summary summary_of(const Profile *profile)
{
    static const uint32_t cutoffs[SUMMARY_CUTOFFS] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                                      800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(uint64_t));
    SummaryInput input = {{.functions = profile_function_count(profile)}, sorted};
    profile_each_scope(profile, collect_counts, &input);
    g_array_sort(sorted, largest_first);

    const uint64_t *counts = (const uint64_t *)sorted->data;
    SummaryEntry entry = {0};
    uint64_t reached = 0;
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        entry.cutoff = cutoffs[i];
        uint64_t wanted = (uint64_t)((unsigned __int128)input.summary.total * entry.cutoff / 1000000);
        /* Equal counts go in together. */
        while (entry.lines < sorted->len && (reached < wanted || counts[entry.lines] == entry.least)) {
            entry.least = counts[entry.lines++];
            reached = saturating_add(reached, entry.least);
        }
        input.summary.entries[i] = entry;
    }
    return input.summary;
}
