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

/* A binary is described by its busiest build, which comes first. */
static json_t *describe(const json_t *build)
{
    g_autofree char *advice = advise(build);
    json_t *binary = json_copy((json_t *)build);
    json_object_del(binary, "comparison");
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

static json_t *rank(json_t *binaries, Measure *measure)
{
    g_auto(GQueue) queue = G_QUEUE_INIT;
    for (void *at = json_object_iter(binaries); at; at = json_object_iter_next(binaries, at))
        g_queue_push_tail(&queue, json_object_iter_value(at));
    g_queue_sort(&queue, by_measure, &measure);
    json_t *ranked = json_array();
    for (GList *item = queue.head; item && measure(item->data) > 0 && json_array_size(ranked) < MAX_BINARIES;
         item = item->next)
        json_array_append(ranked, item->data);
    return ranked;
}

json_t *ranking_of_fleet(Service *service, const Caller *caller, GError **error)
{
    g_autoptr(json_t) builds =
        ingest_catch_up(service, error) ? gains_running_builds(service->db, caller_scope(caller), error) : NULL;
    if (!builds)
        return NULL;
    g_autoptr(json_t) binaries = json_object();
    json_t *fleet = json_pack("{s:f, s:f, s:f, s:f}", "cores", 0.0, "cores_saved", 0.0, "cores_without_pgo", 0.0,
                              "cores_stale", 0.0);
    JSON_FOR_EACH (build, builds) {
        /* Unregistered builds at one path are one binary. No name begins with a space. */
        const char *name = json_text(build, "name"), *path = json_text(build, "path");
        g_autofree char *key =
            name ? g_strdup(name) : g_strconcat(" ", path && *path ? path : json_text(build, "build_id"), NULL);
        if (!json_object_get(binaries, key))
            json_object_set_new(binaries, key, describe(build));
        note_gain(json_object_get(binaries, key), build);
        count_build(json_object_get(binaries, key), build);
        count_build(fleet, build);
    }
    json_object_set_new(fleet, "binaries", rank(binaries, all_cores));
    json_object_set_new(fleet, "opportunities", rank(binaries, improvable_cores));
    return fleet;
}
