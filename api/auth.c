#include "api/auth.h"

#include <string.h>

#include "api/session.h"
#include "service/access.h"

static bool identify_token(Request *request, const Route *route, const char *token, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (access_authenticate(request->service, token, &request->caller, &cause))
        return true;
    request->caller = (Caller){0};
    if ((route->roles & ROUTE_IN_OUTAGE) && access_recall(request->service, token, &request->caller))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool identify(Request *request, const Route *route, GError **error)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header && g_ascii_strncasecmp(header, scheme, strlen(scheme)) == 0)
        return identify_token(request, route, header + strlen(scheme), error);
    if (request_header(request, SESSION_KEY_HEADER))
        return session_identify(request, error);
    return error_fail(error, ANNEAL_ERROR_DENIED, "send the header 'Authorization: Bearer TOKEN'",
                      "the request has no token");
}

static bool check_role(const Caller *caller, unsigned allowed, GError **error)
{
    if (caller->role & allowed)
        return true;
    g_autoptr(GString) remedy = g_string_new("use one with the role");
    for (unsigned role = ROLE_SAMPLER; role < ROLE_ADMIN; role <<= 1)
        if (role & allowed)
            g_string_append_printf(remedy, " %s or", role_name(role));
    return error_fail(error, ANNEAL_ERROR_DENIED, g_string_append(remedy, " admin")->str,
                      "a token of the role '%s' may not do this", role_name(caller->role));
}

bool auth_admit(Request *request, const Route *route, GError **error)
{
    return route->roles == ROUTE_OPEN ||
           (identify(request, route, error) && check_role(&request->caller, route->roles | ROLE_ADMIN, error) &&
            (!(route->roles & ROUTE_FLEET) || access_check_fleet(&request->caller, error)));
}
