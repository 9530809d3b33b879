#include "service/debug_store.h"

#include <string.h>

#include "base/log.h"
#include "service/staging.h"
#include "service/state.h"
#include "storage/installation.h"

/* Always fails. Where the cause is the loss of one of the set's files, it makes way for new ones. */
static bool fail_unusable(Service *service, const DebugSet *set, const GError *cause, GError **error)
{
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE))
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, error_remedy(cause), "%s", cause->message);
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND) &&
        (!installation_reach(service->blobs, error) || !debug_sets_give_up(service->db, set, error)))
        return false;
    return error_fail(error, ANNEAL_ERROR_FAILED,
                      set->owner > 0 ? "upload it again with `anneal register`"
                                     : "try again, and it will be fetched anew",
                      "the stored debug info of %s is unusable: %s", set->build_id, cause->message);
}

static HeldIndex *index_again(Service *service, const DebugSet *set, const char *key, GError **error)
{
    g_autoptr(Staging) staging = staging_from_set(service, set, error);
    bool is_stored = staging && staging_index(staging, error) && staging_store_index(staging, set, error);
    return is_stored ? index_cache_open(service->indexes, service->blobs, key, error) : NULL;
}

bool debug_store_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error)
{
    *held = NULL;
    /* The first failure may only mean that a richer set has just replaced this one. */
    for (int attempt = 0; !*held; attempt++) {
        g_autoptr(DebugSet) set = NULL;
        if (!debug_sets_best(service->db, build_id, scope, &set, error))
            return false;
        if (!set)
            return true;
        g_autofree char *key = staging_index_key(set);
        g_autoptr(GError) cause = NULL;
        *held = index_cache_open(service->indexes, service->blobs, key, &cause);
        if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE))
            return fail_unusable(service, set, cause, error);
        if (*held || attempt == 0)
            continue;
        log_message("indexing %s again: %s", build_id, cause->message);
        g_clear_error(&cause);
        *held = index_again(service, set, key, &cause);
        if (!*held)
            return fail_unusable(service, set, cause, error);
    }
    return true;
}

/* NULL if the set has no such file. */
static char *key_of_role(const DebugSet *set, const char *role)
{
    for (size_t i = 0; set && i < json_array_size(set->files); i++)
        if (g_strcmp0(json_text(json_array_get(set->files, i), "role"), role) == 0)
            return debug_set_file_key(set, i);
    return NULL;
}

GBytes *debug_store_read_file(Service *service, const char *build_id, int scope, const char *kind, GError **error)
{
    g_autoptr(DebugSet) set = NULL;
    g_autoptr(DebugSet) holder = NULL;
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_sets_best(service->db, build_id, scope, &set, error) ||
        (!set && !debug_sets_holding_alt(service->db, build_id, scope, &holder, error)) ||
        !debug_store_open(service, build_id, scope, &held, error))
        return NULL;
    bool wants_debug = strcmp(kind, "debuginfo") == 0;
    g_autofree char *key = wants_debug ? key_of_role(set ? set : holder, set ? FILE_ROLE_DEBUG : FILE_ROLE_ALT) : NULL;
    /* Clients keep what they get, so a stripped binary must not pass for debug info. */
    if (!key && (!wants_debug || (held && sym_index_info(held->index)->detail >= SYM_DETAIL_LINES)))
        key = key_of_role(set, FILE_ROLE_BINARY);
    if (!key) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "upload it with `anneal register`", "the server has no %s for %s",
                  kind, build_id);
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    GBytes *file = blobs_map(service->blobs, key, &cause);
    if (!file)
        fail_unusable(service, set ? set : holder, cause, error);
    return file;
}
