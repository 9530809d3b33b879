#include "service/access.h"

#include "service/ingest.h"
#include "service/state.h"
#include "storage/owners.h"

static bool check_found(const Caller *caller, GError **error)
{
    return caller->role ||
           error_fail(error, ANNEAL_ERROR_DENIED,
                      "set ANNEAL_TOKEN or --token-file to one from `anneal token create`, or to admin.token in the "
                      "server's --data directory",
                      "the server does not accept this token: it is unknown, revoked or expired");
}

bool access_authenticate(Service *service, const char *token, Caller *caller, GError **error)
{
    g_autofree char *hash = token_hash(token);
    return roster_find(service->roster, service->db, hash, 0, caller, error) && check_found(caller, error);
}

bool access_authenticate_id(Service *service, int token_id, Caller *caller, GError **error)
{
    return roster_find(service->roster, service->db, NULL, token_id, caller, error) && check_found(caller, error);
}

bool access_recall(Service *service, const char *token, Caller *caller)
{
    g_autofree char *hash = token_hash(token);
    roster_recall(service->roster, hash, caller);
    return caller->role != 0;
}

bool access_check_fleet(const Caller *caller, GError **error)
{
    return caller->sees_fleet ||
           error_fail(
               error, ANNEAL_ERROR_DENIED,
               "send samples with a sampler's token; an admin grants the rest with `anneal owner NAME --service '*'`",
               "this concerns the whole fleet, which this token's owner is not granted");
}

json_t *access_describe(Service *service, const Caller *caller, GError **error)
{
    g_autoptr(json_t) owners = owners_describe(service->db, caller->owner, error);
    const json_t *owner = json_array_get(owners, 0);
    if (!owners)
        return NULL;
    return json_pack("{s:s, s:s, s:i, s:O, s:b, s:s}", "role", role_name(caller->role), "owner",
                     json_text(owner, "name"), "token_id", caller->token_id, "services",
                     json_object_get(owner, "services"), "sees_fleet", caller->sees_fleet, "server_version",
                     ANNEAL_VERSION);
}

bool access_grants(const json_t *who, const char *name)
{
    JSON_FOR_EACH (pattern, json_object_get(who, "services"))
        if (g_pattern_match_simple(json_string_value(pattern), name))
            return true;
    return false;
}

bool access_check_service(Service *service, const Caller *caller, const char *name, GError **error)
{
    if (caller->sees_fleet)
        return true;
    g_autoptr(json_t) who = access_describe(service, caller, error);
    if (!who)
        return false;
    if (name && access_grants(who, name))
        return true;
    g_autoptr(GString) granted = g_string_new(NULL);
    JSON_FOR_EACH (pattern, json_object_get(who, "services"))
        g_string_append_printf(granted, "%s %s", granted->len ? "," : "", json_string_value(pattern));
    const char *owner = json_text(who, "owner");
    g_autofree char *remedy = g_strdup_printf("it has%s; an admin sets them with `anneal owner %s --service NAME`",
                                              granted->len ? granted->str : " none", owner);
    if (name)
        return error_fail(error, ANNEAL_ERROR_DENIED, remedy, "the owner %s is not granted the service '%.200s'", owner,
                          name);
    return error_fail(error, ANNEAL_ERROR_DENIED, remedy, "the owner %s must name one of its services", owner);
}

bool access_check_build(Service *service, const Caller *caller, const char *build_id, GError **error)
{
    BuildRights rights = {.may_use = true};
    if (caller->role != ROLE_ADMIN && !owners_build_rights(service->db, caller->owner, build_id, &rights, error))
        return false;
    return rights.may_use || error_fail(error, ANNEAL_ERROR_DENIED, "register it with `anneal register NAME BINARY`",
                                        "build %s is not this owner's", build_id);
}

/* A build-id is no secret once its build runs, and any file can be given it. So an owner that is not trusted gets only
 * a build of which the server has never heard. */
bool access_check_claim(Service *service, const Caller *caller, const char *build_id, bool has_files, GError **error)
{
    static const char remedy[] = "an admin can give it to you by running this same command";
    BuildRights rights = {.may_use = true};
    if (caller->role != ROLE_ADMIN && !owners_build_rights(service->db, caller->owner, build_id, &rights, error))
        return false;
    if (rights.may_use)
        return true;
    if (!has_files)
        return error_fail(
            error, ANNEAL_ERROR_DENIED,
            "pass the binary itself; or an admin can run this same command, or `anneal owner NAME --trusted`",
            "this owner may not take build %s by its id alone", build_id);
    if (!ingest_catch_up(service, error) || !owners_build_rights(service->db, caller->owner, build_id, &rights, error))
        return false;
    if (rights.is_held && !rights.may_use)
        return error_fail(error, ANNEAL_ERROR_DENIED, remedy, "build %s belongs to another owner", build_id);
    return rights.may_use || !rights.is_known ||
           error_fail(error, ANNEAL_ERROR_DENIED, remedy,
                      "build %s was seen before it was registered, so it may be another owner's", build_id);
}
