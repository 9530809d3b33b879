#include "service/fetch.h"

#include <string.h>

#include "base/log.h"
#include "service/debug_store.h"
#include "service/staging.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/owners.h"
#include "storage/upstreams.h"
#include "symbolizer/sym_check.h"

enum { POLL_US = 20000, MAX_FAILURES_UNREGISTERED = 8 };

static bool is_complete(const DebugSet *set)
{
    return set && set->flavor && !set->lacks_alt;
}

static bool request(Service *service, const char *build_id, GError **error)
{
    BuildStanding standing;
    if (!upstreams_standing(service->db, build_id, &standing, error))
        return false;
    for (guint i = 0; i < service->config.upstreams->len; i++) {
        const Upstream *upstream = service->config.upstreams->pdata[i];
        if ((standing.is_public || !upstream->is_public) &&
            !upstreams_request(service->db, upstream->name, build_id, error))
            return false;
    }
    workers_wake(service);
    return true;
}

static const char *state_of(const json_t *states, const Upstream *upstream)
{
    const char *state = json_text(json_object_get(states, upstream->name), "state");
    return state ? state : "";
}

static bool check_asking(Service *service, const char *build_id, bool *asking, GError **error)
{
    g_autoptr(json_t) states = upstreams_states(service->db, build_id, error);
    *asking = false;
    for (guint i = 0; i < service->config.upstreams->len; i++)
        *asking |= strcmp(state_of(states, service->config.upstreams->pdata[i]), "asking") == 0;
    return states != NULL;
}

bool fetch_and_wait(Service *service, const char *build_id, int scope, unsigned patience_s, GError **error)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)patience_s * G_USEC_PER_SEC;
    for (bool asking = service->config.upstreams->len > 0, is_first = true; asking; is_first = false) {
        g_autoptr(DebugSet) set = NULL;
        if (!debug_sets_best(service->db, build_id, scope, &set, error))
            return false;
        if (is_complete(set))
            break;
        if ((is_first && !request(service, build_id, error)) || !check_asking(service, build_id, &asking, error))
            return false;
        asking &= !service->draining && g_get_monotonic_time() < deadline;
        if (asking)
            g_usleep(POLL_US);
    }
    return true;
}

bool fetch_if_absent(Service *service, const char *build_id, int scope, unsigned patience_s, GError **error)
{
    if (service->config.upstreams->len == 0)
        return true;
    g_autoptr(DebugSet) set = NULL;
    if (!debug_sets_best(service->db, build_id, scope, &set, error) ||
        (!set && !debug_sets_holding_alt(service->db, build_id, scope, &set, error)))
        return false;
    return is_complete(set) || fetch_and_wait(service, build_id, scope, set && !set->lacks_alt ? 0 : patience_s, error);
}

bool fetch_wanted(Service *service, GError **error)
{
    if (service->config.upstreams->len == 0)
        return true;
    g_auto(GStrv) wanted = upstreams_wanted_builds(service->db, error);
    for (char **id = wanted; id && *id; id++)
        if (!request(service, *id, error))
            return false;
    return wanted != NULL;
}

/* Returns whether an answer is outstanding. */
static bool describe_upstreams(Service *service, const char *build_id, GString *text)
{
    g_autoptr(json_t) states = upstreams_states(service->db, build_id, NULL);
    bool outstanding = false;
    for (guint i = 0; i < service->config.upstreams->len; i++) {
        const Upstream *upstream = service->config.upstreams->pdata[i];
        const char *state = state_of(states, upstream);
        outstanding |= strcmp(state, "asking") == 0 || strcmp(state, "failing") == 0;
        if (strcmp(state, "asking") == 0)
            g_string_append_printf(text, " (%s has yet to answer)", upstream->name);
        else if (strcmp(state, "failing") == 0)
            g_string_append_printf(text, " (will retry: %s)",
                                   json_text(json_object_get(states, upstream->name), "error"));
        else if (strcmp(state, "missing") == 0)
            g_string_append_printf(text, " (%s has nothing more so far)", upstream->name);
        else if (upstream->is_public)
            g_string_append_printf(text, " (%s is public, and is asked only after `anneal register --public`)",
                                   upstream->name);
    }
    return outstanding;
}

void fetch_explain(Service *service, const char *build_id, int scope, GError **why)
{
    g_autoptr(HeldIndex) held = NULL;
    g_autoptr(GError) cause = NULL;
    if (!debug_store_open(service, build_id, scope, &held, why) ||
        (held && sym_check_for_profiles(sym_index_info(held->index), &cause)))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    if (cause)
        g_string_assign(text, cause->message);
    else
        g_string_printf(text, "the server has no debug info for build %s", build_id);
    bool outstanding = describe_upstreams(service, build_id, text);
    const char *remedy = service->config.upstreams->len
                             ? "upload it with `anneal register NAME BINARY [--debug FILE]`"
                             : "upload it with `anneal register NAME BINARY [--debug FILE]`, "
                               "or start the server with --debuginfod URL";
    error_set(why, outstanding ? ANNEAL_ERROR_UNAVAILABLE : ANNEAL_ERROR_NOT_FOUND,
              cause ? error_remedy(cause) : remedy, "%s", text->str);
}

/* The job */

typedef struct {
    Service *service;
    const Upstream *upstream;
    const char *build_id;
} Fetch;

static bool is_miss(const GError *error)
{
    return g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND);
}

/* Adds a file and indexes it with those before. */
static const SymIndexInfo *download(const Fetch *fetch, Staging *staging, const char *id, const char *role,
                                    GError **error)
{
    const char *kind = strcmp(role, FILE_ROLE_BINARY) == 0 ? "executable" : "debuginfo";
    g_autofree char *path = staging_next_path(staging, kind, error);
    if (!path || !debuginfod_download(fetch->upstream, id, kind, path, &fetch->service->stopping, error))
        return NULL;
    staging_add(staging, path, role);
    g_autoptr(GError) cause = NULL;
    const SymIndexInfo *info = staging_index(staging, &cause);
    if (info && strcmp(role, FILE_ROLE_ALT) == 0 && info->missing_alt.size)
        error_set(&cause, ANNEAL_ERROR_INVALID, NULL, "it is not the alt file %s", id);
    if (cause)
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, NULL, "%s sent an unusable file: %s", fetch->upstream->name,
                  cause->message);
    return cause ? NULL : info;
}

static bool store(const Fetch *fetch, Staging *staging, int owner, GError **error)
{
    Service *service = fetch->service;
    bool stored;
    if (!staging_store(staging, owner, &stored, error))
        return false;
    if (stored)
        log_message("got debug info for %s from %s", fetch->build_id, fetch->upstream->name);
    g_auto(GStrv) evicted = debug_sets_evict(service->db, service->config.debuginfod_cache, error);
    for (char **folder = evicted; folder && *folder; folder++)
        blobs_remove(service->blobs, *folder);
    return evicted != NULL;
}

/* A stripped executable still holds names, and all that a Go profile needs. */
static bool fetch_main_file(const Fetch *fetch, bool has_any, GError **error)
{
    g_autoptr(Staging) staging = staging_new(fetch->service, fetch->build_id, error);
    if (!staging)
        return false;
    g_autoptr(GError) cause = NULL;
    const SymIndexInfo *info = download(fetch, staging, fetch->build_id, FILE_ROLE_DEBUG, &cause);
    if (is_miss(cause) && !has_any) {
        g_clear_error(&cause);
        info = download(fetch, staging, fetch->build_id, FILE_ROLE_BINARY, &cause);
    }
    if (info)
        return store(fetch, staging, fetch->upstream->is_public ? OWNER_DEBUGINFOD : OWNER_PRIVATE_DEBUGINFOD, error);
    if (is_miss(cause))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool fetch_alt_file(const Fetch *fetch, const DebugSet *set, GError **error)
{
    g_autoptr(Staging) staging = staging_from_set(fetch->service, set, error);
    g_autoptr(GError) cause = NULL;
    if (!staging)
        return false;
    if (download(fetch, staging, set->alt_id, FILE_ROLE_ALT, &cause))
        return store(fetch, staging, set->owner, error);
    if (is_miss(cause))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool fetch_alt_files(const Fetch *fetch, GError **error)
{
    g_autoptr(GPtrArray) sets = debug_sets_of_build(fetch->service->db, fetch->build_id, error);
    for (guint i = 0; sets && i < sets->len; i++) {
        const DebugSet *set = sets->pdata[i];
        bool may_fetch = set->lacks_alt;
        if (may_fetch && set->owner > 0 && !fetch->upstream->is_public &&
            !owners_may_fetch_alt(fetch->service->db, set->owner, set->alt_id, &may_fetch, error))
            return false;
        if (may_fetch && !fetch_alt_file(fetch, set, error))
            return false;
    }
    return sets != NULL;
}

bool fetch_run_job(Service *service, const Upstream *upstream, const Job *job, GError **error)
{
    const Fetch fetch = {service, upstream, job->subject};
    BuildStanding standing;
    g_autoptr(DebugSet) before = NULL;
    g_autoptr(DebugSet) after = NULL;
    /* What a public upstream has is for everyone, so nobody's private copy stands in for it. */
    int fetched = upstream->is_public ? OWNER_DEBUGINFOD : OWNER_PRIVATE_DEBUGINFOD;
    int any = upstream->is_public ? OWNER_DEBUGINFOD : OWNER_ANY;
    if (!upstreams_standing(service->db, fetch.build_id, &standing, error) ||
        !debug_sets_best(service->db, fetch.build_id, standing.is_wanted ? fetched : any, &before, error))
        return false;
    if ((upstream->is_public && !standing.is_public) ||
        (!standing.is_wanted && job->failures >= MAX_FAILURES_UNREGISTERED))
        return true;
    bool needs_main = !before || (!before->flavor && !before->lacks_alt);
    if ((needs_main && !fetch_main_file(&fetch, before != NULL, error)) || !fetch_alt_files(&fetch, error) ||
        !debug_sets_best(service->db, fetch.build_id, any, &after, error))
        return false;
    return is_complete(after) || upstreams_note_miss(service->db, upstream->name, fetch.build_id, error);
}
