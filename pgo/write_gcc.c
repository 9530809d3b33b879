/* GCC's AutoFDO files (gcc/auto-profile.cc): version 2 for GCC 12 to 15, and version 3 for GCC 16. */
#include <string.h>

#include "pgo/name_table.h"
#include "pgo/writers.h"

static const uint32_t MAGIC = 0x67636461, TAG_SUMMARY = 0xa8000000, TAG_NAMES = 0xaa000000, TAG_FUNCTIONS = 0xac000000,
                      TAG_MODULES = 0xae000000, UNKNOWN_FILE = 0xffffffff;

enum {
    HISTOGRAM_OF_CALLEES = 7,
    /* Where GCC's discriminator is unknown, the counts are given under each of this many. */
    GUESSED_DISCRIMINATORS = 8,
    MOST_COPIES_OF_A_CALL = 32,
};

/* Reshapes a profile into what one release of GCC will look up. */
typedef struct {
    Profile *result;
    unsigned release;
    /* The bits of a discriminator that the release matches. Each numbers them its own way, and 12 ignores them. */
    uint32_t discriminator_mask;
} Fitter;

static Location fit_location(const Fitter *fitter, Location at)
{
    return (Location){at.offset, at.discriminator & fitter->discriminator_mask};
}

static void fit_body(const Fitter *fitter, ProfileScope *into, const ProfileScope *from)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(ProfileLine));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ProfileCall));
    ProfileScope own = {.total = from->total, .lines = lines, .calls = calls};
    EACH_ITEM (const ProfileLine, line, from->lines) {
        if (scope_is_line_zero(from, line->at))
            continue;
        ProfileLine *fitted = scope_line(&own, fit_location(fitter, line->at));
        /* What GCC 16 masks off numbers the copies of a statement, which add up. Otherwise it tells statements
         * apart, and a line ran as often as its most frequent one. */
        fitted->count =
            fitter->discriminator_mask ? saturating_add(fitted->count, line->count) : MAX(fitted->count, line->count);
    }
    /* GCC 16 puts its own guess in place of a count of 0. */
    EACH_ITEM (ProfileLine, line, lines)
        line->count = MAX(line->count, fitter->release >= 16);
    EACH_ITEM (const ProfileCall, call, from->calls) {
        if (!scope_is_line_zero(from, call->at))
            scope_add_call(&own, fit_location(fitter, call->at), call->callee, call->count);
    }
    scope_add_body(fitter->result, into, &own, 1);
}

static void fit_scope(const Fitter *fitter, ProfileScope *into, const ProfileScope *from)
{
    fit_body(fitter, into, from);
    EACH_INLINED (child, from) {
        const char *name = profile_intern(fitter->result, child->function);
        fit_scope(fitter, scope_inlined(into, fit_location(fitter, child->at), name), child);
    }
}

static void fit_function(const ProfileScope *scope, void *data)
{
    const Fitter *fitter = data;
    if (!scope->total && !scope->head)
        return;
    ProfileScope *into = profile_function(fitter->result, profile_intern(fitter->result, scope->function));
    into->head = saturating_add(into->head, scope_entry_count(scope));
    fit_scope(fitter, into, scope);
}

static Profile *fit(const Profile *profile, unsigned release)
{
    bool discriminators_match = release == profile->flavor.gcc_major && release > 12;
    Fitter fitter = {profile_new(profile->flavor), release, !discriminators_match ? 0 : release >= 16 ? 0xff : 0xffff};
    if (release >= 16) {
        EACH_VALUE (const ProfileScope, function, profile->functions)
            fit_function(function, &fitter);
    } else {
        /* Older releases lose the counts of a call that was inlined unless they inline it again, and early. */
        profile_each_scope(profile, fit_function, &fitter);
    }
    return fitter.result;
}

typedef struct {
    GString *out;
    const NameTable *names;
    uint32_t line_copies; /* under how many discriminators a line is written */
    bool guesses_calls;
} Writer;

/* GCC takes name 0 to mean none. */
static uint32_t name_number(const Writer *writer, const char *name)
{
    return name_table_number(writer->names, name) + 1;
}

static void put_location(GString *out, Location at, uint32_t copy)
{
    put_u32(out, at.offset << 16 | (at.discriminator + copy));
}

static void put_line(const Writer *writer, const ProfileLine *line, LineCalls at_line, uint32_t copy)
{
    put_location(writer->out, line->at, copy);
    put_u32(writer->out, at_line.count);
    put_u64(writer->out, line->count);
    for (guint i = 0; i < at_line.count; i++) {
        put_u32(writer->out, HISTOGRAM_OF_CALLEES);
        put_u64(writer->out, name_number(writer, at_line.calls[i].callee));
        put_u64(writer->out, at_line.calls[i].count);
    }
}

/* Before GCC 16, debug info does not give the discriminator of an inlined call, yet GCC looks for it under that.
 * The calls on a line take the numbers after those before them, which bounds the ones to try. */
static uint32_t *count_call_copies(const Writer *writer, const ProfileScope *scope, uint32_t most)
{
    ProfileScope **calls = (ProfileScope **)scope->inlined->pdata;
    const ProfileLine *lines = (const ProfileLine *)scope->lines->data;
    uint32_t *copies = g_new0(uint32_t, scope->inlined->len + 1);
    for (guint first = 0, end = 0, line = 0; first < scope->inlined->len; first = end) {
        uint32_t offset = calls[first]->at.offset, highest = 0;
        while (end < scope->inlined->len && calls[end]->at.offset == offset)
            end++;
        for (; line < scope->lines->len && lines[line].at.offset <= offset; line++)
            highest = lines[line].at.offset == offset ? lines[line].at.discriminator : 0;
        uint32_t wanted = MIN(MAX(highest + (end - first) + 1, writer->line_copies), most);
        for (guint i = first; i < end; i++)
            copies[i] = writer->guesses_calls && calls[i]->total ? wanted : 1;
    }
    return copies;
}

/* most_copies is shared out among the levels of inlining, or the file would grow exponentially. */
static void put_scope(const Writer *writer, const ProfileScope *scope, uint32_t most_copies)
{
    g_autofree uint32_t *copies = count_call_copies(writer, scope, most_copies);
    uint32_t calls = 0;
    for (guint i = 0; i < scope->inlined->len; i++)
        calls += copies[i];
    put_u32(writer->out, name_number(writer, scope->function));
    put_u32(writer->out, scope->lines->len * writer->line_copies);
    put_u32(writer->out, calls);
    guint next_call = 0;
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        LineCalls at_line = writer_calls_at(scope, line, &next_call);
        for (uint32_t copy = 0; copy < writer->line_copies; copy++)
            put_line(writer, line, at_line, copy);
    }
    for (guint i = 0; i < scope->inlined->len; i++) {
        const ProfileScope *child = scope->inlined->pdata[i];
        for (uint32_t copy = 0; copy < copies[i]; copy++) {
            put_location(writer->out, child->at, copy);
            put_scope(writer, child, most_copies / copies[i]);
        }
    }
}

static void put_summary(GString *out, const Profile *profile)
{
    Summary summary = summary_of(profile);
    uint64_t head[] = {summary.total, summary.largest,   summary.largest_head,
                       summary.lines, summary.functions, SUMMARY_CUTOFFS};
    put_u32(out, TAG_SUMMARY);
    for (size_t i = 0; i < G_N_ELEMENTS(head); i++)
        put_u64(out, head[i]);
    for (size_t i = 0; i < SUMMARY_CUTOFFS; i++) {
        put_u32(out, summary.entries[i].cutoff);
        put_u64(out, summary.entries[i].least);
        put_u64(out, summary.entries[i].lines);
    }
}

/* GCC ignores the length that follows a tag. */
static void put_tag(GString *out, uint32_t tag)
{
    put_u32(out, tag);
    put_u32(out, 0);
}

static void put_names(GString *out, const GPtrArray *names, uint32_t version)
{
    put_tag(out, TAG_NAMES);
    if (version >= 3)
        put_u32(out, 0); /* source files */
    put_u32(out, names->len + 1);
    for (guint i = 0; i <= names->len; i++) {
        const char *name = i ? names->pdata[i - 1] : "";
        put_u32(out, strlen(name) + 1);
        g_string_append_len(out, name, (gssize)strlen(name) + 1);
        if (version >= 3)
            put_u32(out, UNKNOWN_FILE);
    }
}

GBytes *write_gcc(const Profile *profile, unsigned release)
{
    g_autoptr(Profile) fitted = fit(profile, release);
    g_autoptr(NameTable) names = name_table_new(fitted, false);
    uint32_t version = release >= 16 ? 3 : 2;
    bool same_release = release == profile->flavor.gcc_major;
    Writer writer = {
        .out = g_string_new(NULL),
        .names = names,
        .line_copies = release == 12 || same_release ? 1 : GUESSED_DISCRIMINATORS,
        .guesses_calls = release > 12 && release < 16,
    };
    put_u32(writer.out, MAGIC);
    put_u32(writer.out, version);
    put_u32(writer.out, 0);
    if (version >= 3)
        put_summary(writer.out, fitted);
    put_names(writer.out, names->names, version);
    put_tag(writer.out, TAG_FUNCTIONS);
    put_u32(writer.out, profile_function_count(fitted));
    EACH_VALUE (const ProfileScope, function, fitted->functions) {
        put_u64(writer.out, function->head);
        if (version >= 3)
            put_u64(writer.out, 0); /* when it first ran */
        put_scope(&writer, function, MOST_COPIES_OF_A_CALL);
    }
    put_tag(writer.out, TAG_MODULES);
    put_u32(writer.out, 0);
    return g_string_free_to_bytes(writer.out);
}
