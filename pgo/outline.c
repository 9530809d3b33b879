#include "pgo/outline.h"

/* Debug info holds no source text, but lines that moved seldom have code in the columns of those they replaced.
 * Two builds of the same function agree on nearly every line of the one that kept fewer. */
static const double LEAST_AGREEMENT = 0.7;

static void raise_line(ProfileScope *own, const ProfileScope *scope, Location at, uint64_t count, uint64_t columns)
{
    if (scope_is_line_zero(scope, at))
        return;
    ProfileLine *line = scope_line(own, (Location){.offset = at.offset});
    line->count = MAX(line->count, count);
    line->columns |= columns;
}

typedef struct {
    Outline *outline;
    ProfileScope own; /* the outline of one scope; reused for each */
} Flattener;

static void add_scope(const ProfileScope *scope, void *data)
{
    Outline *outline = ((Flattener *)data)->outline;
    ProfileScope *own = &((Flattener *)data)->own;
    if (!scope->lines->len && !scope->inlined->len)
        return;
    g_array_set_size(own->lines, 0);
    own->checksum = scope->checksum;
    own->total = scope_own_total(scope);
    EACH_ITEM (const ProfileLine, line, scope->lines)
        raise_line(own, scope, line->at, line->count, line->columns);
    EACH_INLINED (child, scope)
        raise_line(own, scope, child->at, scope_entry_count(child), child->columns);
    ProfileScope *sum = g_hash_table_lookup(outline->by_name, scope->function);
    if (!sum) {
        sum = profile_function(outline->flat, profile_intern(outline->flat, scope->function));
        g_hash_table_insert(outline->by_name, (char *)scope->function, sum);
    }
    scope_add_body(outline->flat, sum, own, 1);
    outline->total += (double)own->total;

    const ProfileScope *heaviest = g_hash_table_lookup(outline->heaviest, scope->function);
    if (scope->total > (heaviest ? heaviest->total : 0))
        g_hash_table_insert(outline->heaviest, (char *)scope->function, (ProfileScope *)scope);
}

Outline *outline_new(const Profile *profile)
{
    Outline *outline = g_new(Outline, 1);
    *outline = (Outline){profile_new(profile->flavor), g_hash_table_new(g_str_hash, g_str_equal),
                         g_hash_table_new(g_str_hash, g_str_equal), 0};
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(ProfileLine));
    g_autoptr(GArray) no_calls = g_array_new(false, false, sizeof(ProfileCall));
    profile_each_scope(profile, add_scope, &(Flattener){outline, {.lines = lines, .calls = no_calls}});
    return outline;
}

void outline_free(Outline *outline)
{
    profile_free(outline->flat);
    g_hash_table_unref(outline->by_name);
    g_hash_table_unref(outline->heaviest);
    g_free(outline);
}

const ProfileScope *outline_function(const Outline *outline, const char *name)
{
    return g_hash_table_lookup(outline->by_name, name);
}

double outline_share(const Outline *outline, const char *name)
{
    const ProfileScope *function = outline_function(outline, name);
    return function && function->total ? (double)function->total / outline->total : 0;
}

void outline_each_common_line(const ProfileScope *a, const ProfileScope *b, LinePairVisitor *visit, void *data)
{
    const ProfileLine *others = (const ProfileLine *)b->lines->data;
    guint next = 0;
    EACH_ITEM (const ProfileLine, line, a->lines) {
        while (next < b->lines->len && others[next].at.offset < line->at.offset)
            next++;
        if (next < b->lines->len && others[next].at.offset == line->at.offset)
            visit(line, &others[next], data);
    }
}

static void count_agreement(const ProfileLine *a, const ProfileLine *b, void *agreeing)
{
    *(guint *)agreeing += !a->columns || !b->columns || (a->columns & b->columns);
}

bool outline_source_differs(const ProfileScope *a, const ProfileScope *b)
{
    if (a->checksum && b->checksum)
        return a->checksum != b->checksum;
    guint agreeing = 0, fewer = MIN(a->lines->len, b->lines->len);
    outline_each_common_line(a, b, count_agreement, &agreeing);
    /* One odd line proves nothing: it may be all that is left of a short function. */
    return agreeing + 1 < fewer && agreeing < LEAST_AGREEMENT * fewer;
}
