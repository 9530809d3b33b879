#include "api/routes.h"
#include "service/registry.h"
#include "service/status.h"

bool route_find_name(const Request *request, Name *name, GError **error)
{
    return registry_find_name(request->service, &request->caller, request->parameters[0], name, error);
}

bool route_overview(Request *request, GError **error)
{
    return request_reply_json(request, status_overview(request->service, &request->caller, error));
}

bool route_upload(Request *request, GError **error)
{
    g_autofree char *id = upload_finish(request->upload, error);
    return id && request_reply_json(request, json_pack("{s:s}", "upload", id));
}

bool route_register(Request *request, GError **error)
{
    return request_reply_json(request, registry_register(request->service, &request->caller, request->parameters[0],
                                                         request->parameters[1], request->json, error));
}

bool route_status(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, status_of_name(request->service, &name, error));
}

bool route_unregister(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(
               request, registry_unregister(request->service, &request->caller, &name, request->parameters[1], error));
}

bool route_versions(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, status_versions(request->service, &name, error));
}

bool route_changes(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(
               request, status_changes(request->service, &name, request->parameters[1], request->parameters[2], error));
}

bool route_pin(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, registry_pin(request->service, &request->caller, &name, request->json, error));
}

bool route_unpin(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, registry_unpin(request->service, &request->caller, &name, error));
}

bool route_exclude(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request,
                              registry_exclude(request->service, &request->caller, &name, request->json, error));
}

bool route_undo_exclusion(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, registry_undo_exclusion(request->service, &request->caller, &name,
                                                               request->parameters[1], error));
}
