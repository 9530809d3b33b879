#include "pgo/merge.h"

#include "pgo/outline.h"

/* The functions that together have less than this share of the execution are left out of a trimmed profile. */
static const double TRIMMED_SHARE = 0.0001;

/* The newest form of a function: where it ran most in the newest build that ran it. */
typedef struct {
    const ProfileScope *scope;
    size_t part;
} Newest;

typedef struct {
    Profile *sum;
    GPtrArray *replacements; /* for each part, a table from the name of a function that has since changed to Newest */
} Merger;

static void add_scope(Merger *merger, size_t part, ProfileScope *into, const ProfileScope *from, double weight,
                      size_t depth)
{
    uint64_t head = saturating_scale(from->head, weight);
    const Newest *newest = g_hash_table_lookup(merger->replacements->pdata[part], from->function);
    if (newest && from->total) {
        weight *= (double)from->total / (double)newest->scope->total;
        from = newest->scope;
        part = newest->part;
        head = from->head ? saturating_scale(from->head, weight) : head;
    } else if (newest) {
        into->head = saturating_add(into->head, head);
        return;
    }
    if (depth == 1)
        into->head = saturating_add(into->head, head);
    scope_add_body(merger->sum, into, from, weight);
    if (depth == SYM_MAX_FRAMES)
        return;
    EACH_INLINED (child, from)
        add_scope(merger, part, scope_counterpart(merger->sum, into, from, child), child, weight, depth + 1);
}

/* outlines holds those of the newer parts, then this part's own. */
static GHashTable *find_replacements(const GPtrArray *outlines)
{
    GHashTable *replacements = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    const Outline *own = outlines->pdata[outlines->len - 1];
    EACH_VALUE (const ProfileScope, function, own->flat->functions) {
        for (size_t part = 0; part + 1 < outlines->len; part++) {
            const Outline *newer = outlines->pdata[part];
            Newest newest = {g_hash_table_lookup(newer->heaviest, function->function), part};
            const ProfileScope *current = newest.scope ? outline_function(newer, function->function) : NULL;
            if (current && outline_source_differs(function, current))
                g_hash_table_insert(replacements, (char *)function->function, g_memdup2(&newest, sizeof newest));
            if (current)
                break;
        }
    }
    return replacements;
}

static bool check_parts(const ProfilePart *parts, size_t count, GError **error)
{
    if (count == 0)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "there are no profiles to merge");
    ProfileFlavor first = parts[0].profile->flavor;
    for (size_t i = 1; i < count; i++) {
        ProfileFlavor other = parts[i].profile->flavor;
        if (!profile_flavor_equal(first, other))
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "profiles for %s and %s cannot merge",
                              profile_flavor_name(first).text, profile_flavor_name(other).text);
    }
    return true;
}

Profile *profile_merge(const ProfilePart *parts, size_t count, GError **error)
{
    if (!check_parts(parts, count, error))
        return NULL;
    if (count == 1)
        return profile_scaled(parts[0].profile, parts[0].weight);
    g_autoptr(GPtrArray) outlines = g_ptr_array_new_with_free_func((GDestroyNotify)outline_free);
    g_autoptr(GPtrArray) replacements = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    Merger merger = {profile_new(parts[0].profile->flavor), replacements};
    for (size_t part = 0; part < count; part++) {
        const Profile *profile = parts[part].profile;
        profile_add_time(merger.sum, profile, parts[part].weight);
        g_ptr_array_add(outlines, outline_new(profile));
        g_ptr_array_add(replacements, find_replacements(outlines));
        EACH_VALUE (const ProfileScope, function, profile->functions) {
            ProfileScope *into = profile_function(merger.sum, profile_intern(merger.sum, function->function));
            add_scope(&merger, part, into, function, parts[part].weight, 1);
        }
        EACH_VALUE (const ProfileSymbol, symbol, profile->symbols)
            profile_add_symbol(merger.sum, symbol, parts[part].weight);
    }
    return merger.sum;
}

static int compare_counts(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t least_total_to_keep(const Profile *profile)
{
    g_autoptr(GArray) totals = g_array_new(false, false, sizeof(uint64_t));
    double allowance = 0;
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        g_array_append_val(totals, function->total);
        allowance += TRIMMED_SHARE * (double)function->total;
    }
    g_array_sort(totals, compare_counts);
    EACH_ITEM (const uint64_t, total, totals) {
        allowance -= (double)*total;
        if (allowance < 0)
            return *total;
    }
    return 0;
}

/* An inlined call that never ran stays, as that tells the compiler not to inline it. Its lines need not. */
static void copy_what_ran(Profile *copy, ProfileScope *into, const ProfileScope *from)
{
    into->checksum = from->checksum;
    if (!from->total && !scope_entry_count(from) && !from->calls->len)
        return;
    scope_add_body(copy, into, from, 1);
    EACH_INLINED (child, from)
        copy_what_ran(copy, scope_counterpart(copy, into, from, child), child);
}

Profile *profile_trim(const Profile *profile)
{
    uint64_t least = least_total_to_keep(profile);
    Profile *copy = profile_new(profile->flavor);
    profile_add_time(copy, profile, 1);
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        if (function->total < least)
            continue;
        ProfileScope *into = profile_function(copy, profile_intern(copy, function->function));
        into->head = function->head;
        copy_what_ran(copy, into, function);
    }
    EACH_VALUE (const ProfileSymbol, symbol, profile->symbols) {
        if (g_tree_lookup(copy->functions, symbol->function) || symbol->total >= least)
            profile_add_symbol(copy, symbol, 1);
    }
    return copy;
}
