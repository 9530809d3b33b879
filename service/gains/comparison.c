#include "service/gains/comparison.h"

#include "pgo/gains/benchmarks.h"
#include "pgo/gains/production.h"
#include "service/gains/in_production.h"
#include "service/gains/movers.h"
#include "service/state.h"
#include "storage/gains.h"

/* A build's mix of functions changes slowly, and finding it is the dear part. */
enum { MOVERS_LIFE_S = 3600, MOVERS_SETTLE_S = 6 * 3600 };

static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_set(to, *keys, json_object_get(from, *keys));
}

static json_t *describe(const json_t *contender)
{
    json_t *build = json_object();
    copy_members(build, contender,
                 (const char *[]){"build_id", "release", "revision", "profile", "registered_at", NULL});
    return build;
}

static json_t *compare_benchmarks(Service *service, const Name *name, Pair pair, GError **error)
{
    g_autoptr(json_t) base = gains_read_reports(service->db, name, json_object_get(pair.base, "reports"), error);
    g_autoptr(json_t) build =
        base ? gains_read_reports(service->db, name, json_object_get(pair.build, "reports"), error) : NULL;
    return build ? benchmarks_compare(base, build) : NULL;
}

/* 2 for an interval, 1 for a rough figure. */
static int strength_of(const json_t *change)
{
    return json_is_number(json_object_get(change, "low")) + json_is_number(json_object_get(change, "gain"));
}

/* Production is what the gain is for, so it speaks unless the benchmarks know more. */
static void add_headline(json_t *comparison)
{
    const char *source =
        strength_of(json_object_get(comparison, "benchmarks")) > strength_of(json_object_get(comparison, "production"))
            ? "benchmarks"
            : "production";
    const json_t *change = json_object_get(comparison, source);
    copy_members(comparison, change, (const char *[]){"gain", "low", "high", "verdict", NULL});
    json_object_set_new(comparison, "source", strength_of(change) ? json_string(source) : json_null());
}

/* For the same work, the base would need 1 + gain times the build's cores. */
static void add_cores(json_t *comparison, double cores)
{
    json_t *saved =
        cores > 0 && strength_of(comparison) == 2
            ? json_pack("{s:f, s:f, s:f}", "value", cores * json_double(comparison, "gain"), "low",
                        cores * json_double(comparison, "low"), "high", cores * json_double(comparison, "high"))
            : NULL;
    json_object_update_new(comparison, json_pack("{s:o, s:o?}", "cores", json_real_or_null(cores > 0 ? cores : NAN),
                                                 "cores_saved", saved));
}

static bool movers_are_due(const json_t *kept, Pair pair)
{
    int64_t found_at = json_int(kept, "found_at");
    int64_t sampled_at = MIN(json_int(pair.base, "sampled_at"), json_int(pair.build, "sampled_at"));
    bool is_young = time(NULL) - json_int(pair.build, "registered_at") < MOVERS_SETTLE_S;
    return !found_at || (sampled_at >= found_at && (is_young || time(NULL) - found_at > MOVERS_LIFE_S));
}

static json_t *current_movers(Service *service, const Name *name, Pair pair, json_t *kept, bool may_measure,
                              GError **error)
{
    g_autoptr(json_t) found =
        may_measure && movers_are_due(kept, pair) ? movers_measure(service, name, pair, error) : json_object();
    if (json_object_size(found))
        json_object_set_new(found, "found_at", json_integer(time(NULL)));
    return found && !json_object_size(found) && kept ? json_incref(kept) : g_steal_pointer(&found);
}

json_t *comparison_make(Service *service, const Name *name, Pair pair, bool finds_functions, GError **error)
{
    const char *base = json_text(pair.base, "key"), *build = json_text(pair.build, "key");
    g_autoptr(json_t) record = gains_find_record(service->db, name, base, build, PRODUCTION_MAX_DAYS, error);
    if (!record)
        return NULL;
    const json_t *kept = json_object_get(record, "comparison");
    g_autoptr(json_t) production = json_flag(record, "is_final") ? json_incref(json_object_get(kept, "production"))
                                                                 : in_production_compare(service, name, pair, error);
    g_autoptr(json_t) benchmarks = production ? compare_benchmarks(service, name, pair, error) : NULL;
    g_autoptr(json_t) movers =
        benchmarks ? current_movers(service, name, pair, json_object_get(kept, "movers"), finds_functions, error)
                   : NULL;
    if (!movers)
        return NULL;

    g_autoptr(json_t) comparison =
        json_pack("{s:o, s:o, s:s, s:O, s:O, s:O}", "build", describe(pair.build), "base", describe(pair.base), "kind",
                  pair_kind(pair), "production", production, "benchmarks", benchmarks, "movers", movers);
    add_headline(comparison);
    double cores = json_double(pair.build, "cores");
    add_cores(comparison, cores > 0 ? cores : json_double(kept, "cores"));
    bool is_worth_keeping = kept || strength_of(comparison) || json_object_size(movers);
    if (is_worth_keeping && !gains_keep_record(service->db, name, base, build, comparison, error))
        return NULL;

    const json_t *shares = json_object_get(movers, "shares");
    json_object_del(comparison, "movers");
    json_object_update_new(comparison, json_pack("{s:o?, s:s?}", "functions",
                                                 shares ? movers_rank(shares, json_double(comparison, "gain")) : NULL,
                                                 "functions_basis", json_text(movers, "basis")));
    return g_steal_pointer(&comparison);
}
