#include "service/hosts/hosts.h"

#include "service/ingest.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "storage/batches.h"
#include "storage/host_binaries.h"
#include "storage/hosts.h"
#include "storage/notices.h"

enum { LIFE_S = 35 * 86400 };

static bool check_host(const char *host, GError **error)
{
    return (host && g_utf8_validate(host, -1, NULL)) ||
           error_fail(error, ANNEAL_ERROR_USAGE, "add ?host=NAME, in UTF-8", "the request names no host");
}

json_t *hosts_report(Service *service, const char *host, GError **error)
{
    if ((host && !check_host(host, error)) || !ingest_catch_up(service, error))
        return NULL;
    g_autoptr(json_t) hosts = hosts_list(service->db, host, error);
    if (hosts && host && !json_array_size(hosts)) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "`anneal hosts` lists those that have",
                  "no host '%s' has sent a heartbeat", host);
        return NULL;
    }
    return hosts ? json_pack("{s:O}", "hosts", hosts) : NULL;
}

json_t *hosts_report_telemetry(Service *service, const char *host, const char *since, const char *until, GError **error)
{
    int64_t start, end;
    if (!check_host(host, error) || !selection_parse_time(until ? until : "now", &end, error))
        return NULL;
    start = end - SECONDS_PER_HOUR;
    if ((since && !selection_parse_time(since, &start, error)) || !ingest_catch_up(service, error))
        return NULL;
    json_t *readings = hosts_telemetry(service->db, host, start, end, error);
    return readings ? json_pack("{s:s, s:o}", "host", host, "telemetry", readings) : NULL;
}

bool hosts_sweep(Service *service, GError **error)
{
    g_auto(GStrv) folders = host_binaries_expire(service->db, LIFE_S, error);
    for (char **folder = folders; folder && *folder; folder++)
        blobs_remove(service->blobs, *folder);
    return folders && hosts_expire(service->db, LIFE_S, error) && notices_expire(service->db, error);
}
