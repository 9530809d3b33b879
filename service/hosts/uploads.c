#include "service/hosts/uploads.h"

#include "base/log.h"
#include "service/debug_store.h"
#include "service/fetch.h"
#include "service/indexing.h"
#include "service/staging.h"
#include "service/state.h"
#include "storage/host_binaries.h"
#include "storage/owners.h"

#define BUDGET_BYTES (INT64_C(32) << 30)

json_t *host_uploads_ask(Service *service, const char *sampler, const json_t *offered, GError **error)
{
    g_auto(GStrv) unknown = host_binaries_note(service->db, offered, error);
    for (char **id = unknown; id && *id; id++)
        if (!fetch_if_absent(service, *id, OWNER_HOSTS, 0, error))
            return NULL;
    return unknown ? host_binaries_ask(service->db, offered, sampler, BUDGET_BYTES, error) : NULL;
}

static bool store(Service *service, const char *build_id, Upload *upload, bool *stored, GError **error)
{
    g_autofree char *upload_id = upload_finish(upload, error);
    if (!upload_id)
        return false;
    g_autoptr(json_t) files =
        json_pack("[{s:s, s:s, s:s}]", "upload", upload_id, "name", "binary", "role", FILE_ROLE_BINARY);
    if (!indexing_await(service, build_id, OWNER_HOSTS, files, stored, error))
        return false;
    log_message("got the binary %s from a host", build_id);
    return true;
}

bool host_uploads_receive(Service *service, const char *build_id, Upload *upload, bool *stored, GError **error)
{
    BuildId id;
    if (!build_id_parse(&id, build_id, error))
        return false;
    const BuildIdHex hex = build_id_hex(&id);
    bool was_asked;
    g_autoptr(DebugSet) earlier = NULL;
    if (!host_binaries_was_asked(service->db, hex.text, &was_asked, error) ||
        !debug_sets_best(service->db, hex.text, OWNER_HOSTS, &earlier, error))
        return false;
    if (!was_asked)
        return error_fail(error, ANNEAL_ERROR_CONFLICT, "an owner uploads files with `anneal register`",
                          "the server has not asked for build %s", hex.text);
    *stored = false;
    return earlier || store(service, hex.text, upload, stored, error);
}

bool host_uploads_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error)
{
    bool may;
    *held = NULL;
    return owners_may_name_stacks(service->db, scope, build_id, &may, error) &&
           (!may || debug_store_open(service, build_id, OWNER_HOSTS, held, error));
}
