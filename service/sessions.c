#include "service/sessions.h"

#include "service/access.h"
#include "service/state.h"
#include "storage/sessions.h"

bool session_begin(Service *service, const Caller *caller, const char *secret, GError **error)
{
    return sessions_add(service->db, secret, caller->token_id, SESSION_LIFETIME_S, error);
}

bool session_authenticate(Service *service, const char *secret, Caller *caller, GError **error)
{
    int64_t token_id;
    if (!sessions_find(service->db, secret, &token_id, error))
        return false;
    if (!token_id)
        return error_fail(error, ANNEAL_ERROR_DENIED, "sign in again", "the session has ended");
    return access_authenticate_id(service, (int)token_id, caller, error);
}

bool session_end(Service *service, const char *secret, GError **error)
{
    return sessions_remove(service->db, secret, error);
}
