#include <string.h>

#include "service/debug_store.h"
#include "service/gains/function_entry.h"
#include "service/gains/work.h"
#include "service/registry.h"
#include "service/state.h"
#include "storage/audit.h"
#include "storage/work.h"
#include "wire/meters.h"

static const double DEFAULT_MAX_COST = 0.01;

json_t *work_show(Service *service, const Name *name, GError **error)
{
    json_t *source = work_source(service->db, name, error);
    return source ? json_pack("{s:s, s:o}", "name", name->text, "work", source) : NULL;
}

/* Against the newest build with debug info, so that a slip is caught now and not after a day without data. */
static bool check_function(Service *service, const Name *name, const char *function, GError **error)
{
    g_autoptr(GArray) builds = names_builds(service->db, name, NULL, NULL, error);
    g_autoptr(HeldIndex) held = NULL;
    for (guint i = 0; builds && !held && i < builds->len; i++)
        if (!debug_store_open(service, g_array_index(builds, Build, i).build_id, name->owner, &held, error))
            return false;
    return builds && (!held || function_entry_find(held->index, function, &(uint64_t){0}, error));
}

static json_t *function_settings(Service *service, const Name *name, const json_t *request, GError **error)
{
    const char *function;
    double max_cost = DEFAULT_MAX_COST;
    if (!registry_unpack(request, error, "{s:s, s?F}", "function", &function, "max_cost", &max_cost) ||
        !registry_check_label("function's name", function, error))
        return NULL;
    if (!(max_cost > 0 && max_cost <= METER_MOST_COST) || !*function) {
        error_set(error, ANNEAL_ERROR_USAGE, NULL, "counting needs a function, and a cost above 0 and at most %g%%",
                  100 * METER_MOST_COST);
        return NULL;
    }
    return check_function(service, name, function, error)
               ? json_pack("{s:s, s:s, s:f}", "kind", METER_FUNCTION, "function", function, "max_cost", max_cost)
               : NULL;
}

static bool check_endpoint(const json_t *ports, const char *path, GError **error)
{
    bool are_ports = json_array_size(ports) && json_array_size(ports) <= METER_MAX_PORTS;
    JSON_FOR_EACH (port, ports)
        are_ports &= json_integer_value(port) > 0 && json_integer_value(port) <= G_MAXUINT16;
    if (!are_ports)
        return error_fail(error, ANNEAL_ERROR_USAGE, "give each with --port",
                          "a metric needs 1 to %d ports on which the service listens", METER_MAX_PORTS);
    return registry_check_label("path", path, error) &&
           (path[0] == '/' ||
            error_fail(error, ANNEAL_ERROR_USAGE, "write it like " METER_DEFAULT_PATH, "'%s' is not a path", path));
}

static json_t *metric_settings(const json_t *request, GError **error)
{
    const char *metric, *path = METER_DEFAULT_PATH;
    json_t *ports = NULL;
    if (!registry_unpack(request, error, "{s:s, s?o, s?s}", "metric", &metric, "ports", &ports, "path", &path) ||
        !registry_check_label("metric", metric, error) || !check_endpoint(ports, path, error))
        return NULL;
    g_autoptr(MetricSelector) selector = metric_selector_parse(metric, error);
    return selector
               ? json_pack("{s:s, s:s, s:O, s:s}", "kind", METER_METRIC, "metric", metric, "ports", ports, "path", path)
               : NULL;
}

static json_t *settings_of(Service *service, const Name *name, const json_t *request, GError **error)
{
    if (json_object_get(request, "function"))
        return function_settings(service, name, request, error);
    if (json_object_get(request, "metric"))
        return metric_settings(request, error);
    if (json_flag(request, "pushed") && json_object_size(request) == 1)
        return json_pack("{s:s}", "kind", METER_PUSHED);
    error_set(error, ANNEAL_ERROR_USAGE, "docs/gains.md describes them", "give one of function, metric and pushed");
    return NULL;
}

json_t *work_configure(Service *service, const Caller *caller, const Name *name, const json_t *request, GError **error)
{
    g_autoptr(json_t) settings = request ? settings_of(service, name, request, error) : NULL;
    if (request && !settings)
        return NULL;
    const char *function = json_text(settings, "function"), *metric = json_text(settings, "metric");
    g_autofree char *unit =
        function ? g_strconcat("call of ", function, NULL) : g_strdup(metric ? metric : "unit of work");
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || !work_set_source(transaction, name, unit, settings, error) ||
        !audit_commit(transaction, caller, (AuditEntry){"set-work", name->owner, name->text, json_incref(settings)},
                      error))
        return NULL;
    g_clear_pointer(&transaction, db_free);
    return work_show(service, name, error);
}
