#include "pgo/builder.h"

#include <string.h>

#include "symbolizer/sym_check.h"

const char *profile_drop_reason(ProfileDrop drop)
{
    static const char *const reasons[PROFILE_DROP_KINDS] = {
        [PROFILE_DROP_NO_FUNCTION] = "in code with no debug info",
        [PROFILE_DROP_NO_START_LINE] = "in code whose debug info has no function start lines",
        [PROFILE_DROP_BAD_RANGE] = "in branch records that do not fit the code",
    };
    return reasons[drop];
}

/* Cuts a final ".llvm.123", or whatever the marker is. */
static void cut_numbered_suffix(char *name, const char *marker)
{
    char *suffix = g_strrstr(name, marker);
    if (suffix && suffix != name && !strchr(suffix + strlen(marker), '.'))
        *suffix = '\0';
}

/* GCC describes a constructor or destructor as the unified C4 or D4, which no symbol is called. */
static void name_base_variant(char *name)
{
    if (!g_str_has_prefix(name, "_ZN"))
        return;
    for (char *at = name; *at;) {
        if (g_ascii_isdigit(*at) && at[-1] != 'S' && at[-1] != 'T' && at[-1] != 'L' && at[-2] != 'L') {
            uint64_t length = g_ascii_strtoull(at, &at, 10); /* of an identifier, which may hold anything */
            at += strnlen(at, length);
        } else if ((at[0] == 'C' || at[0] == 'D') && at[1] == '4' && at[2] && strchr("EIB", at[2])) {
            at[1] = '2';
            return;
        } else {
            at++;
        }
    }
}

const char *builder_name(Builder *builder, const char *name)
{
    const char *known = g_hash_table_lookup(builder->names, name);
    if (known)
        return known;
    g_autofree char *plain = g_strdup(name);
    if (builder->profile->flavor.scheme == SCHEME_GCC) {
        plain[strcspn(plain, ".")] = '\0';
        name_base_variant(plain);
    } else if (builder->profile->flavor.scheme != SCHEME_GO) {
        cut_numbered_suffix(plain, ".llvm.");
        cut_numbered_suffix(plain, ".part.");
    }
    /* Several formats give a name a line of text. */
    g_strdelimit(plain, "\r\n", '?');
    known = profile_intern(builder->profile, *plain ? plain : "?");
    g_hash_table_insert(builder->names, (char *)name, (char *)known);
    return known;
}

static double branch_factor_at(const Coverage *coverage, uint64_t address)
{
    const CoveredPiece *covered = coverage_piece_at(coverage, address);
    return covered ? covered->branch_factor : 1;
}

static void find_calls(Builder *builder, Counts *counts)
{
    size_t length = 0;
    const CountRow *branches = counts_rows(counts, COUNT_BRANCH, &length);
    for (size_t i = 0; i < length; i++) {
        const CountRow *branch = &branches[i];
        size_t number = 0;
        ProfileDrop why;
        if (!sym_index_find_piece(builder->index, branch->to, &number))
            continue;
        SymPiece callee = sym_index_piece(builder->index, number);
        if (callee.begin != branch->to || !callee.is_entry || !coverage_can_describe(builder->index, branch->to, &why))
            continue;
        BuilderCall call = {
            .from = branch->from,
            .callee = builder_name(builder, callee.function),
            .count = saturating_scale(branch->count, branch_factor_at(builder->coverage, branch->from)),
            .head = saturating_scale(branch->count, branch_factor_at(builder->coverage, branch->to)),
        };
        g_array_append_val(builder->calls, call);
    }
}

/* The newest branch of a record has no range before it, so a call can be seen more often than its line. */
static void raise_lines_to_calls(ProfileScope *function)
{
    uint64_t sum = 0;
    const ProfileCall *previous = NULL;
    EACH_ITEM (const ProfileCall, call, function->calls) {
        bool same_line = previous && location_compare(previous->at, call->at) == 0;
        sum = saturating_add(same_line ? sum : 0, call->count);
        ProfileLine *line = scope_line(function, call->at);
        line->count = MAX(line->count, sum);
        previous = call;
    }
}

/* Every file has its own initializers under these names, so a profile cannot tell them apart. */
static bool is_ambiguous(const ProfileScope *scope)
{
    return g_str_has_prefix(scope->function, "__cxx_global_var_init") ||
           g_str_has_prefix(scope->function, "__tls_init");
}

static void remove_ambiguous_inlined(ProfileScope *scope)
{
    for (guint i = scope->inlined->len; i-- > 0;) {
        if (is_ambiguous(scope->inlined->pdata[i]))
            g_ptr_array_remove_index(scope->inlined, i);
        else
            remove_ambiguous_inlined(scope->inlined->pdata[i]);
    }
}

static void finish_functions(Profile *profile)
{
    g_autoptr(GPtrArray) ambiguous = g_ptr_array_new();
    EACH_VALUE (ProfileScope, function, profile->functions) {
        raise_lines_to_calls(function);
        remove_ambiguous_inlined(function);
        if (is_ambiguous(function))
            g_ptr_array_add(ambiguous, (char *)function->function);
    }
    for (guint i = 0; i < ambiguous->len; i++)
        g_tree_remove(profile->functions, ambiguous->pdata[i]);
}

/* counts may be NULL. */
static Profile *build(const Coverage *coverage, Counts *counts, const SymIndex *index, GError **error)
{
    g_autoptr(Profile) profile = profile_new(profile_flavor_of_build(sym_index_info(index)));
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(BuilderCall));
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    Builder builder = {profile, index, coverage, counts, calls, names};
    if (counts) {
        find_calls(&builder, counts);
        builder_add_symbols(&builder);
    }
    if (!scheme_has_probes(profile->flavor.scheme))
        builder_add_lines(&builder);
    else if (!builder_add_probes(&builder, error))
        return NULL;
    finish_functions(profile);
    return g_steal_pointer(&profile);
}

Profile *profile_build_idle(const SymIndex *index, GHashTable *functions, GError **error)
{
    g_autoptr(Coverage) coverage = coverage_new_idle(index, functions);
    return build(coverage, NULL, index, error);
}

Profile *profile_build_symbols(Counts *counts, const SymIndex *index, GError **error)
{
    g_autoptr(Profile) profile = profile_new(profile_flavor_of_build(sym_index_info(index)));
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    builder_add_symbols(&(Builder){profile, index, .counts = counts, .names = names});
    if (g_tree_nnodes(profile->symbols))
        return g_steal_pointer(&profile);
    error_set(error, ANNEAL_ERROR_INVALID, "supply the binary with its symbol table", "no sample fell in a symbol");
    return NULL;
}

static void explain_empty(const SymIndexInfo *info, const ProfileUsage *usage, GError **error)
{
    if (!sym_check_for_profiles(info, error))
        return;
    ProfileDrop most = 0;
    for (ProfileDrop drop = 0; drop < PROFILE_DROP_KINDS; drop++)
        most = usage->dropped_ns[drop] > usage->dropped_ns[most] ? drop : most;
    if (!usage->dropped_ns[most])
        error_set(error, ANNEAL_ERROR_INVALID, "sample the program while it does its usual work",
                  "no samples fell in the binary's own functions");
    else
        error_set(error, ANNEAL_ERROR_INVALID,
                  most == PROFILE_DROP_BAD_RANGE
                      ? "use the very binary that was sampled"
                      : "build the hot code with -g (clang: -gline-tables-only -fdebug-info-for-profiling)",
                  "none of the samples could be used: most are %s", profile_drop_reason(most));
}

static bool has_counts(const Profile *profile)
{
    EACH_VALUE (const ProfileScope, function, profile->functions) {
        if (function->total)
            return true;
    }
    return false;
}

Profile *profile_build(Counts *counts, const SymIndex *index, ProfileUsage *usage, GError **error)
{
    ProfileUsage unwanted;
    usage = usage ? usage : &unwanted;
    *usage = (ProfileUsage){0};
    g_autoptr(Coverage) coverage = coverage_new(counts, index, usage);
    g_autoptr(Profile) profile = build(coverage, counts, index, error);
    if (!profile)
        return NULL;
    if (!has_counts(profile)) {
        explain_empty(sym_index_info(index), usage, error);
        return NULL;
    }
    profile->range_ns = usage->range_ns;
    profile->point_ns = usage->point_ns;
    return g_steal_pointer(&profile);
}
