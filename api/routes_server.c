/* About the server itself. */
#include <string.h>

#include "api/openapi.h"
#include "api/routes.h"
#include "base/metrics.h"
#include "service/gauges.h"
#include "service/replica.h"

bool route_health(Request *request, GError **error G_GNUC_UNUSED)
{
    return request_reply_json(request, json_pack("{s:b}", "healthy", true));
}

/* Anyone may ask, so the cause, which can name the database's host, is not told. */
bool route_ready(Request *request, GError **error)
{
    if (!replica_is_ready(request->service))
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "the server's log says why", "the server is not ready");
    return request_reply_json(request, json_pack("{s:b}", "ready", true));
}

bool route_queue(Request *request, GError **error)
{
    return request_reply_json(request, replica_report_queue(request->service, error));
}

bool route_retry(Request *request, GError **error)
{
    return request_reply_json(request, replica_retry_jobs(request->service, error));
}

bool route_metrics(Request *request, GError **error G_GNUC_UNUSED)
{
    gauges_update(request->service);
    g_autoptr(GBytes) text = metrics_write();
    request_reply_bytes(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    return true;
}

/* Written once, since anyone may ask. */
bool route_openapi(Request *request, GError **error)
{
    static GMutex lock;
    static GBytes *text;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!text) {
        g_autoptr(json_t) description = openapi_describe(error);
        if (!description)
            return false;
        char *json = json_dumps(description, JSON_INDENT(2));
        text = g_bytes_new_take(json, strlen(json));
    }
    request_reply_bytes(request, MHD_HTTP_OK, "application/json", text);
    return true;
}
