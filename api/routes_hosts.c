#include "api/routes.h"
#include "service/hosts/heartbeat.h"
#include "service/hosts/hosts.h"
#include "service/hosts/orders.h"
#include "service/hosts/uploads.h"

bool route_heartbeat(Request *request, GError **error)
{
    return request_reply_json(request, heartbeat_answer(request->service, request->json, error));
}

bool route_host_binary(Request *request, GError **error)
{
    bool stored;
    return host_uploads_receive(request->service, request->parameters[0], request->upload, &stored, error) &&
           request_reply_json(request, json_pack("{s:b}", "stored", stored));
}

bool route_hosts(Request *request, GError **error)
{
    return request_check_query(request, (const char *[]){"host", NULL}, error) &&
           request_reply_json(request, hosts_report(request->service, request_query(request, "host"), error));
}

bool route_telemetry(Request *request, GError **error)
{
    return request_check_query(request, (const char *[]){"host", "since", "until", NULL}, error) &&
           request_reply_json(request, hosts_report_telemetry(request->service, request_query(request, "host"),
                                                              request_query(request, "since"),
                                                              request_query(request, "until"), error));
}

bool route_start_job(Request *request, GError **error)
{
    return request_reply_json(request, order_start(request->service, &request->caller, request->json, error));
}

bool route_jobs(Request *request, GError **error)
{
    return request_reply_json(request, order_list(request->service, &request->caller, error));
}

bool route_job(Request *request, GError **error)
{
    return request_reply_json(request, order_report(request->service, &request->caller, request->parameters[0], error));
}

bool route_cancel_job(Request *request, GError **error)
{
    return request_reply_json(request, order_cancel(request->service, &request->caller, request->parameters[0], error));
}
