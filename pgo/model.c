#include "pgo/model.h"

#include <string.h>

int location_compare(Location a, Location b)
{
    return a.offset != b.offset ? COMPARE(a.offset, b.offset) : COMPARE(a.discriminator, b.discriminator);
}

static void scope_free(void *data)
{
    ProfileScope *scope = data;
    g_array_unref(scope->lines);
    g_array_unref(scope->calls);
    g_ptr_array_unref(scope->inlined);
    g_free(scope);
}

static ProfileScope *scope_new(Location at, const char *function)
{
    ProfileScope *scope = g_new(ProfileScope, 1);
    *scope = (ProfileScope){
        .at = at,
        .function = function,
        .lines = g_array_new(false, false, sizeof(ProfileLine)),
        .calls = g_array_new(false, false, sizeof(ProfileCall)),
        .inlined = g_ptr_array_new_with_free_func(scope_free),
    };
    return scope;
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return a == b ? 0 : strcmp(a, b);
}

Profile *profile_new(ProfileFlavor flavor)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .flavor = flavor,
        .names = g_string_chunk_new(1 << 14),
        .functions = g_tree_new_full(compare_names, NULL, NULL, scope_free),
        .symbols = g_tree_new_full(compare_names, NULL, NULL, g_free),
    };
    return profile;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    g_tree_unref(profile->functions);
    g_tree_unref(profile->symbols);
    g_string_chunk_free(profile->names);
    g_free(profile);
}

ProfileFlavor profile_flavor(const Profile *profile)
{
    return profile->flavor;
}

size_t profile_function_count(const Profile *profile)
{
    return (size_t)g_tree_nnodes(profile->functions);
}

const char *profile_intern(Profile *profile, const char *name)
{
    return g_string_chunk_insert_const(profile->names, name);
}

ProfileScope *profile_function(Profile *profile, const char *function)
{
    ProfileScope *scope = g_tree_lookup(profile->functions, function);
    if (!scope) {
        scope = scope_new((Location){0}, function);
        g_tree_insert(profile->functions, (char *)function, scope);
    }
    return scope;
}

ProfileSymbol *profile_symbol(Profile *profile, const char *name, const char *function)
{
    ProfileSymbol *symbol = g_tree_lookup(profile->symbols, name);
    if (!symbol) {
        symbol = g_new(ProfileSymbol, 1);
        *symbol = (ProfileSymbol){.name = name, .function = function, .caller = profile_intern(profile, "")};
        g_tree_insert(profile->symbols, (char *)name, symbol);
    }
    return symbol;
}

/* How the entry at a position in one of a scope's lists compares with a place and a name. */
typedef int EntryOrder(const ProfileScope *scope, guint position, Location at, const char *name);

static int line_order(const ProfileScope *scope, guint position, Location at, G_GNUC_UNUSED const char *name)
{
    return location_compare(g_array_index(scope->lines, ProfileLine, position).at, at);
}

static int call_order(const ProfileScope *scope, guint position, Location at, const char *name)
{
    const ProfileCall *call = &g_array_index(scope->calls, ProfileCall, position);
    int order = location_compare(call->at, at);
    return order ? order : compare_names(call->callee, name, NULL);
}

static int inlined_order(const ProfileScope *scope, guint position, Location at, const char *name)
{
    const ProfileScope *child = scope->inlined->pdata[position];
    int order = location_compare(child->at, at);
    return order ? order : compare_names(child->function, name, NULL);
}

/* Sets *position to where the entry is, or else belongs. */
static inline bool find_entry(const ProfileScope *scope, guint length, EntryOrder *order_of, Location at,
                              const char *name, guint *position)
{
    guint low = 0, high = length;
    /* Entries mostly come in order, so the last is tried first. */
    for (*position = length - 1; low < high; *position = low + (high - low) / 2) {
        int order = order_of(scope, *position, at, name);
        if (order == 0)
            return true;
        if (order < 0)
            low = *position + 1;
        else
            high = *position;
    }
    *position = low;
    return false;
}

ProfileScope *scope_inlined(ProfileScope *scope, Location at, const char *function)
{
    guint position = 0;
    if (!find_entry(scope, scope->inlined->len, inlined_order, at, function, &position))
        g_ptr_array_insert(scope->inlined, (gint)position, scope_new(at, function));
    return scope->inlined->pdata[position];
}

ProfileLine *scope_line(ProfileScope *scope, Location at)
{
    guint position = 0;
    if (!find_entry(scope, scope->lines->len, line_order, at, NULL, &position))
        g_array_insert_vals(scope->lines, position, &(ProfileLine){.at = at}, 1);
    return &g_array_index(scope->lines, ProfileLine, position);
}

void scope_add_call(ProfileScope *scope, Location at, const char *callee, uint64_t count)
{
    guint position = 0;
    if (!find_entry(scope, scope->calls->len, call_order, at, callee, &position)) {
        g_array_insert_vals(scope->calls, position, &(ProfileCall){.at = at, .callee = callee}, 1);
        scope_line(scope, at);
    }
    ProfileCall *call = &g_array_index(scope->calls, ProfileCall, position);
    call->count = saturating_add(call->count, count);
}

bool scope_has_place(const ProfileScope *scope, Location at)
{
    guint line = 0, child = 0;
    find_entry(scope, scope->lines->len, line_order, at, NULL, &line);
    find_entry(scope, scope->inlined->len, inlined_order, at, "", &child);
    return (line < scope->lines->len && g_array_index(scope->lines, ProfileLine, line).at.offset == at.offset) ||
           (child < scope->inlined->len && ((ProfileScope *)scope->inlined->pdata[child])->at.offset == at.offset);
}

bool scope_is_line_zero(const ProfileScope *scope, Location at)
{
    return scope->start_line && ((scope->start_line + at.offset) & OFFSET_MASK) == 0;
}

uint64_t scope_own_total(const ProfileScope *scope)
{
    uint64_t total = scope->total;
    EACH_INLINED (child, scope)
        total -= MIN(total, child->total);
    return total;
}

uint64_t scope_entry_count(const ProfileScope *scope)
{
    if (scope->head)
        return scope->head;
    const ProfileLine *first = NULL;
    EACH_ITEM (const ProfileLine, line, scope->lines) {
        if (!first && line->count)
            first = line;
    }
    EACH_INLINED (child, scope) {
        if (child->total && (!first || location_compare(child->at, first->at) < 0))
            return scope_entry_count(child);
    }
    return first ? first->count : 0;
}

/* The offset of line 0 follows the line on which the function starts, which may differ between builds. */
static Location rebase(const ProfileScope *into, const ProfileScope *from, Location at)
{
    if (scope_is_line_zero(from, at))
        at.offset = -into->start_line & OFFSET_MASK;
    return at;
}

/* Lines of one function are mostly the same in both, so they are walked side by side and seldom searched for. */
static void add_lines(ProfileScope *into, const ProfileScope *from, double weight)
{
    if (!into->lines->len && into->start_line == from->start_line) {
        g_array_append_vals(into->lines, from->lines->data, from->lines->len);
        EACH_ITEM (ProfileLine, line, into->lines)
            line->count = saturating_scale(line->count, weight);
        return;
    }
    guint next = 0;
    EACH_ITEM (const ProfileLine, line, from->lines) {
        Location at = rebase(into, from, line->at);
        bool is_next = next < into->lines->len && line_order(into, next, at, NULL) == 0;
        ProfileLine *sum = is_next ? &g_array_index(into->lines, ProfileLine, next) : scope_line(into, at);
        next = (guint)(sum - (ProfileLine *)into->lines->data) + 1;
        sum->count = saturating_add(sum->count, saturating_scale(line->count, weight));
        sum->columns |= line->columns;
    }
}

void scope_add_body(Profile *profile, ProfileScope *into, const ProfileScope *from, double weight)
{
    if (!into->start_line)
        into->start_line = from->start_line;
    if (!into->checksum)
        into->checksum = from->checksum;
    into->total = saturating_add(into->total, saturating_scale(from->total, weight));
    add_lines(into, from, weight);
    EACH_ITEM (const ProfileCall, call, from->calls) {
        scope_add_call(into, rebase(into, from, call->at), profile_intern(profile, call->callee),
                       saturating_scale(call->count, weight));
    }
}

ProfileScope *scope_counterpart(Profile *profile, ProfileScope *into, const ProfileScope *from,
                                const ProfileScope *child)
{
    ProfileScope *match = scope_inlined(into, rebase(into, from, child->at), profile_intern(profile, child->function));
    match->columns |= child->columns;
    return match;
}

void scope_add_tree(Profile *profile, ProfileScope *into, const ProfileScope *from, double weight)
{
    scope_add_body(profile, into, from, weight);
    EACH_INLINED (child, from)
        scope_add_tree(profile, scope_counterpart(profile, into, from, child), child, weight);
}

void profile_add_time(Profile *profile, const Profile *from, double weight)
{
    profile->range_ns = saturating_add(profile->range_ns, saturating_scale(from->range_ns, weight));
    profile->point_ns = saturating_add(profile->point_ns, saturating_scale(from->point_ns, weight));
}

void profile_add_symbol(Profile *profile, const ProfileSymbol *from, double weight)
{
    ProfileSymbol *sum =
        profile_symbol(profile, profile_intern(profile, from->name), profile_intern(profile, from->function));
    sum->total = saturating_add(sum->total, saturating_scale(from->total, weight));
    sum->size = MAX(sum->size, from->size);
    const char *caller = profile_intern(profile, from->caller);
    uint64_t calls = saturating_add(saturating_scale(from->calls, weight), caller == sum->caller ? sum->calls : 0);
    if (calls > sum->calls || (calls && calls == sum->calls && strcmp(caller, sum->caller) < 0)) {
        sum->caller = caller;
        sum->calls = calls;
    }
}

static void each_scope(const ProfileScope *scope, ScopeVisitor *visit, void *data)
{
    visit(scope, data);
    EACH_INLINED (child, scope)
        each_scope(child, visit, data);
}

void profile_each_scope(const Profile *profile, ScopeVisitor *visit, void *data)
{
    EACH_VALUE (const ProfileScope, function, profile->functions)
        each_scope(function, visit, data);
}

Profile *profile_scaled(const Profile *profile, double factor)
{
    Profile *copy = profile_new(profile->flavor);
    profile_add_time(copy, profile, factor);
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        ProfileScope *into = profile_function(copy, profile_intern(copy, function->function));
        into->head = saturating_scale(function->head, factor);
        scope_add_tree(copy, into, function, factor);
    }
    EACH_VALUE (const ProfileSymbol, symbol, profile->symbols)
        profile_add_symbol(copy, symbol, factor);
    return copy;
}
