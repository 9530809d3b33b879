#include "service/gains/in_production.h"

#include <string.h>

#include "pgo/gains/production.h"
#include "service/state.h"
#include "storage/work.h"

typedef enum { FIGURE_IPC, FIGURE_ICACHE, FIGURE_BRANCHES, FIGURE_PROBING, FIGURES } Figure;

/* What is known of an observation besides its cost. */
typedef struct {
    const char *cpu_model, *unit;
    double figures[FIGURES];
} Details;

typedef struct {
    Arm arm; /* being read */
    GArray *observations, *details;
    GHashTable *hosts, *kinds; /* text to its number */
    GStringChunk *texts;
    guint counts[ARMS];
} Evidence;

static void evidence_clear(Evidence *evidence)
{
    g_array_unref(evidence->observations);
    g_array_unref(evidence->details);
    g_hash_table_unref(evidence->hosts);
    g_hash_table_unref(evidence->kinds);
    g_string_chunk_free(evidence->texts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evidence, evidence_clear)

static uint32_t number_of(Evidence *evidence, GHashTable *numbers, const char *text)
{
    char *kept = g_string_chunk_insert_const(evidence->texts, text);
    if (!g_hash_table_contains(numbers, kept))
        g_hash_table_insert(numbers, kept, GUINT_TO_POINTER(g_hash_table_size(numbers)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, kept));
}

static void add_period(const WorkPeriod *period, void *data)
{
    Evidence *evidence = data;
    g_autofree char *kind = g_strconcat(period->cpu_model, "\n", period->unit, NULL);
    const Observation observation = {.arm = evidence->arm,
                                     .host = number_of(evidence, evidence->hosts, period->host),
                                     .kind = number_of(evidence, evidence->kinds, kind),
                                     .period = period->period,
                                     .since = period->since,
                                     .until = period->until,
                                     .cost = period->cost,
                                     .origin = evidence->details->len};
    const Details details = {g_string_chunk_insert_const(evidence->texts, period->cpu_model),
                             g_string_chunk_insert_const(evidence->texts, period->unit),
                             {period->ipc, period->icache_mpki, period->branch_mpki, period->probing_share}};
    g_array_append_val(evidence->observations, observation);
    g_array_append_val(evidence->details, details);
    evidence->counts[evidence->arm]++;
}

/* Means with the estimate's own weights, so that both builds have the same mix of machines and hours. */
typedef struct {
    double log_cost[ARMS];
    double sums[FIGURES][ARMS], weights[FIGURES][ARMS];
    double since, until;
    const char *unit;
} Means;

static Means take_means(const Evidence *evidence, json_t *cpu_models)
{
    Means means = {.since = INFINITY, .until = -INFINITY};
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < evidence->observations->len; i++) {
        const Observation *used = &g_array_index(evidence->observations, Observation, i);
        const Details *details = &g_array_index(evidence->details, Details, used->origin);
        if (used->weight == 0)
            continue;
        means.log_cost[used->arm] += used->weight * log(used->cost);
        means.since = fmin(means.since, used->since);
        means.until = fmax(means.until, used->until);
        means.unit = details->unit;
        for (Figure figure = 0; figure < FIGURES; figure++) {
            means.sums[figure][used->arm] += used->weight * details->figures[figure];
            means.weights[figure][used->arm] += details->figures[figure] > 0 ? used->weight : 0;
        }
        if (g_hash_table_add(listed, (char *)details->cpu_model))
            json_array_append_new(cpu_models, json_string(details->cpu_model));
    }
    return means;
}

static json_t *both(double base, double build)
{
    return isfinite(base + build) ? json_pack("{s:f, s:f}", "base", base, "build", build) : NULL;
}

static json_t *mean_figure(const Means *means, Figure figure)
{
    const double *sums = means->sums[figure], *weights = means->weights[figure];
    return weights[ARM_BASE] > 0 && weights[ARM_BUILD] > 0
               ? both(sums[ARM_BASE] / weights[ARM_BASE], sums[ARM_BUILD] / weights[ARM_BUILD])
               : NULL;
}

static json_t *describe_used(const Evidence *evidence, Design design)
{
    json_t *cpu_models = json_array();
    const Means means = take_means(evidence, cpu_models);
    g_autoptr(json_t) counters =
        json_pack("{s:o*, s:o*, s:o*}", "ipc", mean_figure(&means, FIGURE_IPC), "icache_mpki",
                  mean_figure(&means, FIGURE_ICACHE), "branch_mpki", mean_figure(&means, FIGURE_BRANCHES));
    return json_pack("{s:s, s:s, s:o, s:I, s:I, s:o?, s:O?, s:o?}", "design",
                     design == DESIGN_SIDE_BY_SIDE ? "side_by_side" : "in_turn", "unit", means.unit, "cpu_models",
                     cpu_models, "since", (json_int_t)means.since, "until", (json_int_t)means.until,
                     "cpu_seconds_per_unit", both(exp(means.log_cost[ARM_BASE]), exp(means.log_cost[ARM_BUILD])),
                     "counters", json_object_size(counters) ? counters : NULL, "counting_cost",
                     mean_figure(&means, FIGURE_PROBING));
}

static const char *explain(const Evidence *evidence, const ProductionGain *gain)
{
    if (!evidence->counts[ARM_BASE] || !evidence->counts[ARM_BUILD])
        return "both builds need CPU time and work from the same hosts; `anneal work` sets that up";
    if (gain->design == DESIGN_NONE)
        return "the builds never ran on the same CPU model with the same unit of work, within two weeks of each other";
    if (estimate_has_interval(gain->estimate))
        return gain->design == DESIGN_IN_TURN ? "they ran in turn, so a lasting change in the traffic counts as the "
                                                "build's; a few hosts on the old build would rule that out"
                                              : NULL;
    return gain->design == DESIGN_SIDE_BY_SIDE
               ? "an interval needs three hosts on each build at once, or three days of each on the same hosts"
               : "builds that run in turn need three days each at like hours, on the same hosts or on three each";
}

json_t *in_production_compare(Service *service, const Name *name, Pair pair, GError **error)
{
    g_auto(Evidence) evidence = {.observations = g_array_new(FALSE, FALSE, sizeof(Observation)),
                                 .details = g_array_new(FALSE, FALSE, sizeof(Details)),
                                 .hosts = g_hash_table_new(NULL, NULL),
                                 .kinds = g_hash_table_new(NULL, NULL),
                                 .texts = g_string_chunk_new(BUFSIZ)};
    const char *ids[ARMS] = {json_text(pair.base, "build_id"), json_text(pair.build, "build_id")};
    bool have_work = json_flag(pair.base, "has_work") && json_flag(pair.build, "has_work");
    for (; have_work && evidence.arm < ARMS; evidence.arm++)
        if (!work_visit_periods(service->db, name, ids[evidence.arm], ids[!evidence.arm], PRODUCTION_MAX_DAYS,
                                add_period, &evidence, error))
            return NULL;

    const ProductionGain gain = production_compare(evidence.observations);
    json_t *production = estimate_to_json(gain.estimate);
    json_object_update_new(production,
                           json_pack("{s:n, s:{s:i, s:i}, s:[], s:s?}", "design", "hosts", "base", gain.hosts[ARM_BASE],
                                     "build", gain.hosts[ARM_BUILD], "cpu_models", "note", explain(&evidence, &gain)));
    if (gain.design != DESIGN_NONE)
        json_object_update_new(production, describe_used(&evidence, gain.design));
    return production;
}
