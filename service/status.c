#include "service/status.h"

#include <string.h>

#include "pgo/compare.h"
#include "service/debug_store.h"
#include "service/draft.h"
#include "service/fetch.h"
#include "service/ingest.h"
#include "service/publish.h"
#include "service/registry.h"
#include "service/state.h"
#include "storage/notices.h"
#include "storage/reports.h"
#include "symbolizer/demangle.h"
#include "symbolizer/sym_check.h"
#include "wire/batch.h"

enum { MAX_CHANGES = 20 };

static json_t *valid_string(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

static void advise(json_t *advice, const char *code, const char *cause, const char *remedy)
{
    json_array_append_new(advice, json_pack("{s:s, s:o, s:o}", "code", code, "cause", valid_string(cause), "remedy",
                                            valid_string(remedy)));
}

json_t *status_overview(Service *service, const Caller *caller, GError **error)
{
    g_autoptr(json_t) report =
        ingest_catch_up(service, error) ? reports_overview(service->db, caller_scope(caller), error) : NULL;
    if (!report)
        return NULL;
    if (caller->sees_fleet)
        return json_object_set_new(report, "notices", notices_list(service->db, error)) == 0 ? g_steal_pointer(&report)
                                                                                             : NULL;
    json_t *names = json_object_get(report, "names");
    json_int_t samples = 0;
    JSON_FOR_EACH (name, names)
        samples += json_int(name, "samples");
    return json_pack("{s:I, s:I, s:O}", "taken", samples, "in_registered_builds", samples, "names", names);
}

json_t *status_of_build(Service *service, const char *build_id, int owner, GError **error)
{
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_store_open(service, build_id, owner, &held, error))
        return NULL;
    g_autoptr(GError) why = NULL;
    fetch_explain(service, build_id, owner, &why);
    json_t *advice = json_array();
    if (why)
        advise(advice, "no_usable_debug_info", why->message, error_remedy(why));
    g_autoptr(GArray) findings = held ? sym_check(sym_index_info(held->index)) : NULL;
    for (guint i = 0; findings && !why && i < findings->len; i++) {
        const SymFinding *finding = &g_array_index(findings, SymFinding, i);
        advise(advice, finding->code, finding->cause, finding->remedy);
    }
    ProfileFlavorName flavor = {""};
    if (held)
        flavor = profile_flavor_name(profile_flavor_of_build(sym_index_info(held->index)));
    return json_pack("{s:s, s:s?, s:b, s:o}", "build_id", build_id, "flavor", why ? NULL : flavor.text, "is_fetching",
                     g_error_matches(why, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE), "advice", advice);
}

static json_t *describe_draft(const Draft *draft, const char *flavor)
{
    json_t *unused = json_array();
    for (guint i = 0; i < draft->unused->len; i++) {
        const Tally *line = &g_array_index(draft->unused, Tally, i);
        json_array_append_new(unused,
                              json_pack("{s:s, s:I}", "reason", line->reason, "count", (json_int_t)line->count));
    }
    return json_pack("{s:s?, s:I, s:I, s:o, s:I, s:i, s:f, s:I, s:O, s:s?}", "flavor", flavor, "received",
                     (json_int_t)draft->received, "used", (json_int_t)draft->used, "unused", unused, "traced",
                     (json_int_t)draft->traced, "traced_when_ready", PROFILE_READY_TRACED_SAMPLES, "readiness",
                     draft_readiness(draft->used, draft->traced), "functions",
                     (json_int_t)(draft->profile ? profile_function_count(draft->profile) : 0), "builds", draft->builds,
                     "capped_host", draft->capped_host);
}

static void advise_on_draft(json_t *advice, const Draft *draft, bool has_usable_build)
{
    if (draft->problem) {
        if (has_usable_build || draft->received == 0)
            advise(advice, "no_profile", draft->problem->message, error_remedy(draft->problem));
    } else if (draft->point_ns > draft->range_ns) {
        advise(advice, "few_traces", "most samples came without branch records, which costs about half of the gain",
               "run the sampler with --branches auto, and see what it says as it starts");
    } else if (draft_readiness(draft->used, draft->traced) < 1) {
        advise(advice, "few_samples", "the profile can be used, but more samples will still improve it",
               "keep sampling, on more hosts or with a higher --frequency");
    }
}

/* What a pull gets now, and how well that fits the newest build. */
typedef struct {
    Service *service;
    const Name *name;
    const Build *newest;
    json_t *report; /* NULL, like model, if there is no version */
    Profile *model;
    GError *failure;
} Served;

static void served_clear(Served *served)
{
    json_decref(served->report);
    profile_free(served->model);
    g_clear_error(&served->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Served, served_clear)

static void *find_served(void *data)
{
    Served *served = data;
    Service *service = served->service;
    GError **error = &served->failure;
    g_autoptr(Line) line = NULL;
    g_autoptr(HeldIndex) held = NULL;
    Version version;
    if (!served->newest || !lines_find(service->db, served->name, served->newest->flavor, "{}", &line, error) ||
        !line || !line->latest)
        return NULL;
    if (!versions_get(service->db, line->pinned ? line->pinned : line->latest, &version, error) ||
        !debug_store_open(service, served->newest->build_id, served->name->owner, &held, error))
        return NULL;
    served->model = publish_read_model(service, &version, error);
    if (served->model)
        served->report = json_pack("{s:s, s:I, s:I, s:b, s:f}", "version", version.digest, "age_seconds",
                                   (json_int_t)version.age_s, "samples", (json_int_t)version.samples, "is_pinned",
                                   line->pinned != 0, "match", held ? profile_match(served->model, held->index) : 0.0);
    return NULL;
}

static bool add_served(Served *served, const Draft *draft, json_t *report, GError **error)
{
    if (served->failure) {
        g_propagate_error(error, g_steal_pointer(&served->failure));
        return false;
    }
    if (served->report) {
        json_object_set_new(served->report, "drift",
                            draft->profile ? json_real(profile_drift(served->model, draft->profile)) : json_null());
        json_object_set(report, "served", served->report);
    }
    return true;
}

static bool add_profile(Service *service, const Name *name, json_t *report, GError **error)
{
    g_autoptr(json_t) everything = json_object();
    g_autoptr(GArray) builds = draft_builds(service, name, everything, error);
    if (!builds)
        return false;
    const Build *usable = NULL;
    for (guint i = builds->len; i-- > 0;)
        usable = g_array_index(builds, Build, i).flavor ? &g_array_index(builds, Build, i) : usable;
    const char *flavor = usable ? usable->flavor : NULL;
    /* It takes about as long as the draft. */
    g_auto(Served) served = {.service = service, .name = name, .newest = usable};
    GThread *finder = g_thread_new("served", find_served, &served);
    g_autoptr(Draft) draft = draft_make(service, name, flavor, everything, builds, error);
    g_thread_join(finder);
    if (!draft)
        return false;
    json_object_set_new(report, "profile", describe_draft(draft, flavor));

    json_t *advice = json_object_get(report, "advice");
    if (builds->len) {
        g_autoptr(json_t) newest =
            status_of_build(service, g_array_index(builds, Build, 0).build_id, name->owner, error);
        if (!newest)
            return false;
        json_array_extend(advice, json_object_get(newest, "advice"));
    }
    advise_on_draft(advice, draft, usable);
    return add_served(&served, draft, report, error);
}

json_t *status_of_name(Service *service, const Name *name, GError **error)
{
    g_autoptr(json_t) report = ingest_catch_up(service, error) ? reports_name(service->db, name, error) : NULL;
    json_t *exclusions = report ? names_exclusions(service->db, name, error) : NULL;
    if (!exclusions)
        return NULL;
    json_object_update_new(
        report, json_pack("{s:s, s:o, s:n, s:[]}", "name", name->text, "exclusions", exclusions, "served", "advice"));
    return add_profile(service, name, report, error) ? g_steal_pointer(&report) : NULL;
}

json_t *status_versions(Service *service, const Name *name, GError **error)
{
    json_t *lines = reports_versions(service->db, name, error);
    return lines ? json_pack("{s:s, s:o}", "name", name->text, "lines", lines) : NULL;
}

static Profile *read_model(Service *service, const Name *name, const char *digest, Version *version, GError **error)
{
    VersionFile file;
    if (!registry_find_version(service, name, digest, &file, error) ||
        !versions_get(service->db, file.version, version, error))
        return NULL;
    return publish_read_model(service, version, error);
}

json_t *status_changes(Service *service, const Name *name, const char *from, const char *to, GError **error)
{
    Version old, new;
    g_autoptr(Profile) before = read_model(service, name, from, &old, error);
    g_autoptr(Profile) after = before ? read_model(service, name, to, &new, error) : NULL;
    if (!after)
        return NULL;
    g_autoptr(GArray) changes = profile_changes(before, after, MAX_CHANGES);
    json_t *functions = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const ProfileChange *change = &g_array_index(changes, ProfileChange, i);
        g_autofree char *function = demangle_for_report(change->function);
        json_array_append_new(functions, json_pack("{s:s, s:f, s:f, s:b}", "function", function, "share_before",
                                                   change->share_before, "share_after", change->share_after,
                                                   "source_changed", change->source_changed));
    }
    return json_pack("{s:s, s:s, s:f, s:o}", "from", old.digest, "to", new.digest, "drift",
                     profile_drift(before, after), "functions", functions);
}
