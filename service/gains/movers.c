#include "service/gains/movers.h"

#include <math.h>
#include <string.h>

#include "pgo/compare.h"
#include "service/debug_store.h"
#include "service/draft.h"
#include "service/history/history.h"
#include "symbolizer/demangle.h"

enum { MAX_CANDIDATES = 200, MAX_MOVERS = 10, MIN_SAMPLES = 1000, DAY_S = 86400, HOUR_S = 3600 };

static const double LEAST_CHANGE = 0.001;

typedef struct {
    const char *function;
    double shares[SIDES];
} Mover;

typedef struct {
    GHashTable *movers; /* a function's name to its Mover */
    double samples[SIDES];
} Shares;

static void shares_clear(Shares *shares)
{
    g_hash_table_unref(shares->movers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shares, shares_clear)

/* Compilers add suffixes to a function's copies and parts, such as .cold, .part.0 and .llvm.123. Go's names have dots
 * of their own, but never these. */
static char *source_name(const char *symbol)
{
    static const char *const suffixes[] = {".cold",  ".part.",     ".isra.",  ".constprop.",
                                           ".llvm.", ".lto_priv.", ".__uniq."};
    char *name = g_utf8_make_valid(symbol, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        if (suffix && (g_str_has_suffix(suffixes[i], ".") || !g_ascii_isalpha(suffix[strlen(suffixes[i])])))
            *suffix = '\0';
    }
    return name;
}

static void add_share(Shares *shares, Side side, const char *symbol, double share)
{
    g_autofree char *name = source_name(symbol);
    Mover *mover = g_hash_table_lookup(shares->movers, name);
    if (!mover) {
        mover = g_memdup2(&(Mover){.function = name}, sizeof(Mover));
        g_hash_table_insert(shares->movers, g_steal_pointer(&name), mover);
    }
    mover->shares[side] += share;
}

/* Code outside the build is known only by its file. */
static char *name_leaf(const StackSum *sum, uint32_t label, const SymIndex *index)
{
    const StackFrame *frame = sum->frames->frames->pdata[label];
    if (frame->kind != FRAME_NATIVE)
        return g_strdup(frame->kind == FRAME_KERNEL ? "[kernel]" : "[generated code]");
    const StackModule *module = &g_array_index(sum->frames->modules, StackModule, frame->module);
    if (!build_id_equal(&module->id, &sym_index_info(index)->id)) {
        g_autofree char *file = g_path_get_basename(module->path);
        return g_strdup_printf("[%s]", file);
    }
    SymFrame frames[SYM_MAX_FRAMES];
    bool is_known = sym_index_lookup(index, frame->address, frames, NULL) && *frames[0].function;
    return g_strdup(is_known ? frames[0].function : "[no debug info]");
}

static void add_leaves(Shares *shares, Side side, const StackSum *sum, const SymIndex *index)
{
    g_autofree double *weights = g_new0(double, sum->frames->frames->len + 1);
    double total = 0;
    for (uint32_t number = TREE_ROOT + 1; number < sum->tree.nodes->len; number++) {
        const TreeNode *node = tree_node(&sum->tree, number);
        weights[node->label] += (double)node->weight[SIDE_SELECTED];
        total += (double)node->weight[SIDE_SELECTED];
    }
    for (uint32_t label = 0; label < sum->frames->frames->len; label++) {
        g_autofree char *function = weights[label] > 0 ? name_leaf(sum, label, index) : NULL;
        if (function)
            add_share(shares, side, function, weights[label] / total);
    }
    shares->samples[side] = (double)sum->spans[SIDE_SELECTED].samples;
}

/* From the stacks of the last day on which it ran. */
static bool add_time(Service *service, const Name *name, const json_t *contender, Side side, Shares *shares,
                     GError **error)
{
    const char *id = json_text(contender, "build_id");
    json_int_t until = (json_int(contender, "sampled_at") / HOUR_S + 1) * HOUR_S;
    g_autoptr(json_t) selection = json_pack("{s:s, s:I, s:I}", "build_id", id, "since", until - DAY_S, "until", until);
    g_autoptr(StackSum) sum = stack_sum_new();
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_store_open(service, id, name->owner, &held, error) ||
        (held && !history_add_stacks(service, sum, SIDE_SELECTED, EVENT_CPU, NULL, selection, error)))
        return false;
    if (held)
        add_leaves(shares, side, sum, held->index);
    return true;
}

static Draft *draft_of(Service *service, const Name *name, const json_t *contender, GError **error)
{
    g_autoptr(json_t) selector = json_pack("{s:s}", "build_id", json_text(contender, "build_id"));
    g_autoptr(GArray) builds = draft_builds(service, name, selector, error);
    return builds ? draft_make(service, name, g_array_index(builds, Build, 0).flavor, selector, builds, error) : NULL;
}

static bool add_executed_code(Service *service, const Name *name, Pair pair, Shares *shares, GError **error)
{
    g_autoptr(Draft) before = draft_of(service, name, pair.base, error);
    g_autoptr(Draft) after = before ? draft_of(service, name, pair.build, error) : NULL;
    if (!after)
        return false;
    g_autoptr(GArray) changes =
        before->profile && after->profile ? profile_changes(before->profile, after->profile, G_MAXUINT) : NULL;
    for (guint i = 0; changes && i < changes->len; i++) {
        const ProfileChange *change = &g_array_index(changes, ProfileChange, i);
        add_share(shares, SIDE_BASE, change->function, change->share_before);
        add_share(shares, SIDE_SELECTED, change->function, change->share_after);
    }
    shares->samples[SIDE_BASE] = (double)before->used;
    shares->samples[SIDE_SELECTED] = (double)after->used;
    return true;
}

static int by_size(const void *left, const void *right)
{
    const Mover *a = left, *b = right;
    double excess = fmax(b->shares[0], b->shares[1]) - fmax(a->shares[0], a->shares[1]);
    return excess != 0 ? (excess > 0) - (excess < 0) : strcmp(a->function, b->function);
}

static json_t *list_largest(const Shares *shares, const char *basis)
{
    json_t *list = json_array();
    g_autoptr(GList) movers = g_list_sort(g_hash_table_get_values(shares->movers), by_size);
    for (GList *item = movers; item && json_array_size(list) < MAX_CANDIDATES; item = item->next) {
        const Mover *mover = item->data;
        g_autofree char *readable = demangle_for_report(mover->function);
        double before = mover->shares[SIDE_BASE], after = mover->shares[SIDE_SELECTED];
        double noise = 2 * sqrt(before * fabs(1 - before) / shares->samples[SIDE_BASE] +
                                after * fabs(1 - after) / shares->samples[SIDE_SELECTED]);
        json_array_append_new(list, json_pack("{s:s, s:f, s:f, s:f}", "function", readable, "share_before", before,
                                              "share_after", after, "noise", noise));
    }
    return json_pack("{s:s, s:o}", "basis", basis, "shares", list);
}

static bool is_enough(const Shares *shares)
{
    return fmin(shares->samples[SIDE_BASE], shares->samples[SIDE_SELECTED]) >= MIN_SAMPLES;
}

json_t *movers_measure(Service *service, const Name *name, Pair pair, GError **error)
{
    if (!json_int(pair.base, "sampled_at") || !json_int(pair.build, "sampled_at"))
        return json_object();
    g_auto(Shares) shares = {.movers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    if (!add_time(service, name, pair.base, SIDE_BASE, &shares, error) ||
        !add_time(service, name, pair.build, SIDE_SELECTED, &shares, error))
        return NULL;
    if (is_enough(&shares))
        return list_largest(&shares, "time");
    g_hash_table_remove_all(shares.movers);
    if (!add_executed_code(service, name, pair, &shares, error))
        return NULL;
    return is_enough(&shares) ? list_largest(&shares, "executed code") : json_object();
}

static int by_change(const void *left, const void *right)
{
    double excess = fabs(json_double(right, "change")) - fabs(json_double(left, "change"));
    return (excess > 0) - (excess < 0);
}

json_t *movers_rank(const json_t *shares, double gain)
{
    GList *moved = NULL;
    JSON_FOR_EACH (share, shares) {
        double change = json_double(share, "share_after") / (1 + gain) - json_double(share, "share_before");
        if (fabs(change) <= fmax(json_double(share, "noise"), LEAST_CHANGE))
            continue;
        json_t *mover = json_copy(share);
        json_object_del(mover, "noise");
        json_object_set_new(mover, "change", json_real(change));
        moved = g_list_insert_sorted(moved, mover, by_change);
    }
    json_t *ranked = json_array();
    for (GList *item = moved; item && json_array_size(ranked) < MAX_MOVERS; item = item->next)
        json_array_append(ranked, item->data);
    g_list_free_full(moved, (GDestroyNotify)json_decref);
    return ranked;
}
