#include "api/routes.h"
#include "service/gains/gains.h"
#include "service/gains/ranking.h"
#include "service/gains/work.h"
#include "service/registry.h"

bool route_ranking(Request *request, GError **error)
{
    const char *name = request_query(request, "name");
    return request_check_query(request, (const char *[]){"name", NULL}, error) &&
           request_reply_json(request, ranking_of_fleet(request->service, &request->caller, name, error));
}

bool route_gains(Request *request, GError **error)
{
    Name name;
    const GainsQuery query = {request_query(request, "release"), request_query(request, "against"),
                              request_query(request, "tolerance")};
    return request_check_query(request, (const char *[]){"release", "against", "tolerance", NULL}, error) &&
           route_find_name(request, &name, error) &&
           request_reply_json(request, gains_of_name(request->service, &name, &query, error));
}

bool route_report(Request *request, GError **error)
{
    static const char *const parameters[] = {"release", "build_id", "only", "column", "decimal_mark", "better", NULL};
    Name name;
    const ReportOptions options = {.only = request_query(request, "only"),
                                   .release = request_query(request, "release"),
                                   .column = request_query(request, "column"),
                                   .decimal_mark = request_query(request, "decimal_mark"),
                                   .better = request_query(request, "better")};
    return request_check_query(request, parameters, error) && route_find_name(request, &name, error) &&
           request_reply_json(request, gains_report(request->service, &name, request_query(request, "build_id"),
                                                    request->body, &options, error));
}

bool route_withdraw_report(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, gains_withdraw_report(request->service, &request->caller, &name,
                                                             request->parameters[1], error));
}

bool route_work(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, work_show(request->service, &name, error));
}

/* A DELETE has no JSON, which stops the counting. */
bool route_change_work(Request *request, GError **error)
{
    Name name;
    return route_find_name(request, &name, error) &&
           request_reply_json(request, work_configure(request->service, &request->caller, &name, request->json, error));
}

bool route_push_work(Request *request, GError **error)
{
    return request_reply_json(
        request, work_push(request->service, &request->caller, request->parameters[0], request->json, error));
}

bool route_meters(Request *request, GError **error)
{
    return request_reply_json(request, work_exchange(request->service, request->json, error));
}
