#include "service/gains/ranking.h"

#include <string.h>

#include "service/gains/contenders.h"
#include "service/ingest.h"
#include "service/state.h"
#include "storage/gains.h"

enum { MAX_BINARIES = 200 };

/* A later version has moved this far from the build's: more than a rebuild and sampling noise explain. */
static const double STALE_DRIFT = 0.1;

static const char *health_of(const json_t *build)
{
    if (!contender_has_profile(build))
        return json_text(build, "profile") ? "no_pgo" : "unknown";
    return json_double(build, "drift") > STALE_DRIFT ? "stale" : "current";
}

static char *advise(const json_t *build)
{
    const char *name = json_text(build, "name"), *health = health_of(build);
    if (!name)
        return g_strdup_printf("register it: anneal register NAME --build-id %s", json_text(build, "build_id"));
    if (strcmp(health, "current") == 0)
        return NULL;
    if (!json_int(build, "published_at"))
        return g_strdup_printf("it has no profile yet: anneal status %s", name);
    return g_strdup_printf("%s: anneal pull %s",
                           strcmp(health, "stale") == 0 ? "rebuild it with the latest profile"
                                                        : "build it with its profile, and register that with --profile",
                           name);
}

/* Of a binary's running builds, the one that it is moving to: a day's mean favours the old one long after a rollout.
 * Of builds that are not registered, the busiest. */
static const json_t *leading_build(const json_t *builds)
{
    const json_t *newest = NULL;
    JSON_FOR_EACH (build, builds)
        if ((!newest || json_double(build, "registered_at") > json_double(newest, "registered_at")) &&
            !contenders_is_baseline(builds, build))
            newest = build;
    return newest;
}

static json_t *describe(const json_t *build)
{
    g_autofree char *advice = advise(build);
    json_t *binary = json_copy((json_t *)build);
    for (const char *const *key = (const char *[]){"comparison", "revision", "registered_at", NULL}; *key; key++)
        json_object_del(binary, *key);
    json_object_update_new(binary, json_pack("{s:f, s:f, s:f, s:n, s:s, s:n, s:s?}", "cores", 0.0, "cores_without_pgo",
                                             0.0, "cores_stale", 0.0, "cores_saved", "health", health_of(build), "gain",
                                             "advice", advice));
    return binary;
}

/* That of its busiest build that has one, so that it shows while a release is still being rolled out. */
static void note_gain(json_t *binary, const json_t *build)
{
    const json_t *comparison = json_object_get(build, "comparison");
    if (json_is_object(comparison) && json_is_null(json_object_get(binary, "gain")))
        json_object_set_new(binary, "gain",
                            json_pack("{s:f, s:f, s:f, s:s, s:s, s:s}", "gain", json_double(comparison, "gain"), "low",
                                      json_double(comparison, "low"), "high", json_double(comparison, "high"),
                                      "verdict", json_text(comparison, "verdict"), "kind",
                                      json_text(comparison, "kind"), "source", json_text(comparison, "source")));
}

static void add_to(json_t *totals, const char *key, double cores)
{
    json_object_set_new(totals, key, json_real(json_double(totals, key) + cores));
}

static void count_build(json_t *totals, const json_t *build)
{
    const json_t *comparison = json_object_get(build, "comparison");
    double cores = json_double(build, "cores");
    add_to(totals, "cores", cores);
    add_to(totals, "cores_without_pgo", contender_has_profile(build) ? 0 : cores);
    add_to(totals, "cores_stale", strcmp(health_of(build), "stale") == 0 ? cores : 0);
    if (g_strcmp0(json_text(comparison, "kind"), KIND_PGO) == 0)
        add_to(totals, "cores_saved", cores * json_double(comparison, "gain"));
}

typedef double Measure(const json_t *binary);

static double all_cores(const json_t *binary)
{
    return json_double(binary, "cores");
}

static double improvable_cores(const json_t *binary)
{
    return json_double(binary, "cores_without_pgo") + json_double(binary, "cores_stale");
}

static int by_measure(const void *left, const void *right, void *data)
{
    Measure *measure = *(Measure **)data;
    return (measure(right) > measure(left)) - (measure(right) < measure(left));
}

static json_t *rank(const json_t *binaries, Measure *measure)
{
    g_auto(GQueue) queue = G_QUEUE_INIT;
    JSON_FOR_EACH (binary, binaries)
        g_queue_push_tail(&queue, binary);
    g_queue_sort(&queue, by_measure, &measure);
    json_t *ranked = json_array();
    for (GList *item = queue.head; item && measure(item->data) > 0 && json_array_size(ranked) < MAX_BINARIES;
         item = item->next)
        json_array_append(ranked, item->data);
    return ranked;
}

/* An object with an array of builds for each binary. Unregistered builds at one path are one binary. */
static json_t *group_by_binary(const json_t *builds)
{
    json_t *groups = json_object();
    JSON_FOR_EACH (build, builds) {
        const char *name = json_text(build, "name"), *path = json_text(build, "path");
        /* No name begins with a space. */
        g_autofree char *key =
            name ? g_strdup(name) : g_strconcat(" ", path ? path : json_text(build, "build_id"), NULL);
        if (!json_object_get(groups, key))
            json_object_set_new(groups, key, json_array());
        json_array_append(json_object_get(groups, key), build);
    }
    return groups;
}

json_t *ranking_of_fleet(Service *service, const Caller *caller, const char *name, GError **error)
{
    g_autoptr(json_t) running =
        ingest_catch_up(service, error) ? gains_running_builds(service->db, caller_scope(caller), name, error) : NULL;
    if (!running)
        return NULL;
    g_autoptr(json_t) groups = group_by_binary(running), binaries = json_array();
    json_t *fleet = json_pack("{s:f, s:f, s:f, s:f}", "cores", 0.0, "cores_saved", 0.0, "cores_without_pgo", 0.0,
                              "cores_stale", 0.0);
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        const json_t *builds = json_object_iter_value(at);
        json_t *binary = describe(leading_build(builds));
        JSON_FOR_EACH (build, builds) {
            note_gain(binary, build);
            count_build(binary, build);
            count_build(fleet, build);
        }
        if (!json_text(binary, "advice") && improvable_cores(binary) > 0)
            json_object_set_new(binary, "advice", json_string("some of it runs on older builds, or on a baseline"));
        json_array_append_new(binaries, binary);
    }
    json_object_set_new(fleet, "binaries", rank(binaries, all_cores));
    json_object_set_new(fleet, "opportunities", rank(binaries, improvable_cores));
    return fleet;
}
