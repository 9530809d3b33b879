#include "api/routes.h"
#include "service/access.h"
#include "service/admin.h"

bool route_whoami(Request *request, GError **error)
{
    return request_reply_json(request, access_describe(request->service, &request->caller, error));
}

bool route_create_token(Request *request, GError **error)
{
    if (!request_reply_json(request, admin_create_token(request->service, &request->caller, request->json, error)))
        return false;
    request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    return true;
}

bool route_tokens(Request *request, GError **error)
{
    return request_reply_json(request, admin_list_tokens(request->service, error));
}

bool route_revoke_token(Request *request, GError **error)
{
    return request_reply_json(request,
                              admin_revoke_token(request->service, &request->caller, request->parameters[0], error));
}

bool route_owners(Request *request, GError **error)
{
    return request_reply_json(request, admin_list_owners(request->service, error));
}

bool route_change_owner(Request *request, GError **error)
{
    return request_reply_json(
        request, admin_change_owner(request->service, &request->caller, request->parameters[0], request->json, error));
}

bool route_audit(Request *request, GError **error)
{
    const AuditRequest query = {request_query(request, "subject"), request_query(request, "since"),
                                request_query(request, "before"), request_query(request, "limit")};
    return request_check_query(request, (const char *[]){"subject", "since", "before", "limit", NULL}, error) &&
           request_reply_json(request, admin_read_audit(request->service, &request->caller, &query, error));
}
