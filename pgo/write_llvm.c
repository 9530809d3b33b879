/* LLVM's sample profiles, as text and as "extensible binary" (llvm/ProfileData/SampleProf.h). */
#include <inttypes.h>
#include <string.h>

#include "pgo/name_table.h"
#include "pgo/writers.h"

static void print_location(GString *out, Location at, int depth)
{
    /* A precision of 0 prints nothing for a discriminator of 0. */
    g_string_append_printf(out, "%*s%u%s%.0u: ", depth, "", at.offset, at.discriminator ? "." : "", at.discriminator);
}

static void print_body(GString *out, const ProfileScope *scope, int depth, bool has_probes)
{
    guint next_call = 0;
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        print_location(out, line->at, depth);
        g_string_append_printf(out, "%" PRIu64, line->count);
        LineCalls at_line = writer_calls_at(scope, line, &next_call);
        for (guint i = 0; i < at_line.count; i++)
            g_string_append_printf(out, " %s:%" PRIu64, at_line.calls[i].callee, at_line.calls[i].count);
        g_string_append_c(out, '\n');
    }
    EACH_INLINED (child, scope) {
        print_location(out, child->at, depth);
        g_string_append_printf(out, "%s:%" PRIu64 "\n", child->function, child->total);
        print_body(out, child, depth + 1, has_probes);
    }
    if (has_probes)
        g_string_append_printf(out, "%*s!CFGChecksum: %" PRIu64 "\n", depth, "", scope->checksum);
}

GBytes *write_llvm_text(const Profile *profile, G_GNUC_UNUSED unsigned variant)
{
    GString *out = g_string_new(NULL);
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        g_string_append_printf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", function->function, function->total,
                               function->head);
        print_body(out, function, 1, scheme_has_probes(profile->flavor.scheme));
    }
    /* LLVM knows the format by its first function. */
    if (!out->len)
        g_string_append(out, "anneal.no.function:0:0\n");
    return g_string_free_to_bytes(out);
}

static const uint64_t MAGIC = 0x5350524f46343204, VERSION = 103;

/* In the order in which LLVM must read them. */
enum { SUMMARY, NAMES, OFFSETS, BODIES, METADATA, SECTIONS };
static const uint64_t section_types[SECTIONS] = {
    [SUMMARY] = 1, [NAMES] = 2, [OFFSETS] = 4, [BODIES] = 32, [METADATA] = 5};

static const uint64_t SUMMARY_FLOW_SENSITIVE = UINT64_C(1) << 34, NAMES_UNIQUE = UINT64_C(1) << 34,
                      METADATA_PROBES = UINT64_C(1) << 32;

typedef struct {
    GString *bytes;
    uint64_t flags;
} Section;

static void put_summary(Section *section, const Profile *profile)
{
    Summary summary = summary_of(profile);
    uint64_t head[] = {summary.total, summary.largest,   summary.largest_head,
                       summary.lines, summary.functions, SUMMARY_CUTOFFS};
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        put_uleb128(section->bytes, head[i]);
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        put_uleb128(section->bytes, summary.entries[i].cutoff);
        put_uleb128(section->bytes, summary.entries[i].least);
        put_uleb128(section->bytes, summary.entries[i].lines);
    }
    if (profile->flavor.scheme == SCHEME_LLVM_FS || profile->flavor.scheme == SCHEME_LLVM_FS_PROBES)
        section->flags = SUMMARY_FLOW_SENSITIVE;
}

static void put_names(Section *section, const NameTable *table)
{
    put_uleb128(section->bytes, table->names->len);
    for (guint i = 0; i < table->names->len; i++) {
        const char *name = table->names->pdata[i];
        g_string_append_len(section->bytes, name, (gssize)strlen(name) + 1);
        if (strstr(name, ".__uniq."))
            section->flags = NAMES_UNIQUE;
    }
}

static void put_location(GString *out, Location at)
{
    put_uleb128(out, at.offset);
    put_uleb128(out, at.discriminator);
}

static void put_body(GString *out, const ProfileScope *scope, const NameTable *names)
{
    put_uleb128(out, name_table_number(names, scope->function));
    put_uleb128(out, scope->total);
    put_uleb128(out, scope->lines->len);
    guint next_call = 0;
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        LineCalls at_line = writer_calls_at(scope, line, &next_call);
        put_location(out, line->at);
        put_uleb128(out, line->count);
        put_uleb128(out, at_line.count);
        for (guint i = 0; i < at_line.count; i++) {
            put_uleb128(out, name_table_number(names, at_line.calls[i].callee));
            put_uleb128(out, at_line.calls[i].count);
        }
    }
    put_uleb128(out, scope->inlined->len);
    EACH_INLINED (child, scope) {
        put_location(out, child->at);
        put_body(out, child, names);
    }
}

static void put_checksums(GString *out, const ProfileScope *scope, const NameTable *names)
{
    put_uleb128(out, name_table_number(names, scope->function));
    put_uleb128(out, scope->checksum);
    put_uleb128(out, scope->inlined->len);
    EACH_INLINED (child, scope) {
        put_location(out, child->at);
        put_checksums(out, child, names);
    }
}

/* Frees the sections' bytes. */
static GBytes *join_sections(Section sections[SECTIONS])
{
    GString *out = g_string_new(NULL);
    put_uleb128(out, MAGIC);
    put_uleb128(out, VERSION);
    put_u64(out, SECTIONS);
    uint64_t offset = out->len + (size_t)SECTIONS * 4 * sizeof(uint64_t);
    for (size_t i = 0; i < SECTIONS; i++) {
        put_u64(out, section_types[i]);
        put_u64(out, sections[i].flags);
        put_u64(out, offset);
        put_u64(out, sections[i].bytes->len);
        offset += sections[i].bytes->len;
    }
    for (size_t i = 0; i < SECTIONS; i++) {
        g_string_append_len(out, sections[i].bytes->str, (gssize)sections[i].bytes->len);
        g_string_free(sections[i].bytes, true);
    }
    return g_string_free_to_bytes(out);
}

/* There is no list of the binary's symbols. It would make clang treat every function that no sample hit as cold,
 * which harms whatever the sampled hosts did not happen to run. */
GBytes *write_llvm_binary(const Profile *profile, G_GNUC_UNUSED unsigned variant)
{
    g_autoptr(NameTable) names = name_table_new(profile, false);
    bool has_probes = scheme_has_probes(profile->flavor.scheme);
    Section sections[SECTIONS];
    for (size_t i = 0; i < SECTIONS; i++)
        sections[i] = (Section){g_string_new(NULL), i == METADATA && has_probes ? METADATA_PROBES : 0};

    put_summary(&sections[SUMMARY], profile);
    put_names(&sections[NAMES], names);
    put_uleb128(sections[OFFSETS].bytes, profile_function_count(profile));
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        put_uleb128(sections[OFFSETS].bytes, name_table_number(names, function->function));
        put_uleb128(sections[OFFSETS].bytes, sections[BODIES].bytes->len);
        put_uleb128(sections[BODIES].bytes, function->head);
        put_body(sections[BODIES].bytes, function, names);
        if (has_probes)
            put_checksums(sections[METADATA].bytes, function, names);
    }
    return join_sections(sections);
}
