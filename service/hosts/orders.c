#include "service/hosts/orders.h"

#include <string.h>

#include "service/access.h"
#include "service/stacks/events.h"
#include "service/stacks/selection.h"
#include "service/state.h"
#include "storage/orders.h"
#include "wire/heartbeat.h"
#include "wire/runtimes.h"

enum {
    DEFAULT_SECONDS = 30,
    MAX_SECONDS = 86400,
    DEFAULT_FREQUENCY = 99,
    MAX_FREQUENCY = 10000,
    MAX_LABELS = 64,
    MAX_OPEN_JOBS = 100
};

#define REMEDY "docs/stacks.md describes a job"

static bool is_list_of_names(const json_t *list)
{
    JSON_FOR_EACH (item, list)
        if (!json_string_length(item))
            return false;
    return !list || json_is_array(list);
}

static bool is_map_of_text(json_t *map)
{
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at))
        if (!json_is_string(json_object_iter_value(at)))
            return false;
    return !map || (json_is_object(map) && json_object_size(map) <= MAX_LABELS);
}

static void add_once(json_t *list, const char *name)
{
    JSON_FOR_EACH (item, list)
        if (g_ascii_strcasecmp(json_string_value(item), name) == 0)
            return;
    json_array_append_new(list, json_string(name));
}

/* Returns false if there is no such profiler. */
static bool add_profiler(json_t *profilers, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (strcmp(lower, EVENT_WALL) == 0)
        return add_profiler(profilers, PROFILER_CPU) && add_profiler(profilers, PROFILER_OFF_CPU);
    if (!g_strv_contains((const char *[]){PROFILER_CPU, PROFILER_BRANCHES, PROFILER_OFF_CPU, NULL}, lower))
        return false;
    add_once(profilers, lower);
    return true;
}

/* The events that stacks are selected by all work here too, though to a sampler some are profilers. */
static bool add_work(json_t *order, const json_t *wanted_profilers, const json_t *wanted_events, GError **error)
{
    json_t *profilers = json_object_get(order, "profilers"), *events = json_object_get(order, "events");
    JSON_FOR_EACH (profiler, wanted_profilers)
        if (!add_profiler(profilers, json_string_value(profiler)))
            return error_fail(error, ANNEAL_ERROR_USAGE, "choose cpu, off-cpu, wall or branches; a counter is an event",
                              "there is no profiler '%s'", json_string_value(profiler));
    JSON_FOR_EACH (event, wanted_events) {
        g_autofree char *lower = g_ascii_strdown(json_string_value(event), -1);
        if (event_is_time(lower))
            add_profiler(profilers, lower);
        else
            add_once(events, json_string_value(event));
        if (json_array_size(events) > JOB_MAX_EVENTS || strlen(lower) > EVENT_MAX_BYTES)
            return error_fail(error, ANNEAL_ERROR_USAGE, "start another job for the rest",
                              "a job has at most %d counters, each named in at most %d bytes", JOB_MAX_EVENTS,
                              EVENT_MAX_BYTES);
    }
    if (!json_array_size(profilers) && !json_array_size(events))
        add_profiler(profilers, PROFILER_CPU);
    return true;
}

static bool add_runtimes(json_t *order, const json_t *wanted, GError **error)
{
    g_autoptr(json_t) runtimes = json_array();
    JSON_FOR_EACH (name, wanted) {
        if (!runtime_set_add(&(uint32_t){0}, json_string_value(name), error))
            return false;
        g_autofree char *lower = g_strstrip(g_ascii_strdown(json_string_value(name), -1));
        add_once(runtimes, lower);
    }
    if (json_array_size(runtimes))
        json_object_set(order, "runtimes", runtimes);
    return true;
}

json_t *order_check(const json_t *request, GError **error)
{
    json_int_t seconds = DEFAULT_SECONDS, frequency = DEFAULT_FREQUENCY;
    json_t *services = NULL, *hosts = NULL, *labels = NULL, *events = NULL, *profilers = NULL, *runtimes = NULL;
    json_error_t problem;
    if (json_unpack_ex((json_t *)request, &problem, JSON_STRICT, "{s?I, s?I, s?o, s?o, s?o, s?o, s?o, s?o}", "seconds",
                       &seconds, "frequency", &frequency, "services", &services, "hosts", &hosts, "labels", &labels,
                       "events", &events, "profilers", &profilers, "runtimes", &runtimes) != 0) {
        error_set(error, ANNEAL_ERROR_USAGE, REMEDY, "the job is malformed: %s", problem.text);
    } else if (!is_list_of_names(services) || !is_list_of_names(hosts) || !is_list_of_names(events) ||
               !is_list_of_names(profilers) || !is_list_of_names(runtimes) || !is_map_of_text(labels)) {
        error_set(error, ANNEAL_ERROR_USAGE, REMEDY,
                  "services, hosts, events, profilers and runtimes are lists of names, and labels maps at most %d keys "
                  "to text",
                  MAX_LABELS);
    } else if (seconds < 1 || seconds > MAX_SECONDS || frequency < 1 || frequency > MAX_FREQUENCY) {
        error_set(error, ANNEAL_ERROR_USAGE, NULL, "a job runs for 1 to %d seconds, at 1 to %d Hz", MAX_SECONDS,
                  MAX_FREQUENCY);
    } else {
        g_autoptr(json_t) order = json_pack("{s:I, s:I, s:[], s:[], s:{}, s:[], s:[]}", "seconds", seconds, "frequency",
                                            frequency, "services", "hosts", "labels", "events", "profilers");
        json_array_extend(json_object_get(order, "services"), services);
        json_array_extend(json_object_get(order, "hosts"), hosts);
        json_object_update(json_object_get(order, "labels"), labels);
        return add_work(order, profilers, events, error) && add_runtimes(order, runtimes, error)
                   ? g_steal_pointer(&order)
                   : NULL;
    }
    return NULL;
}

static int scope_of(const Caller *caller)
{
    return caller->sees_fleet ? OWNER_ANY : caller->owner;
}

static json_t *describe(Service *service, const Caller *caller, int64_t id, GError **error)
{
    g_autoptr(json_t) found = orders_describe(service->db, scope_of(caller), id, error);
    if (found && !json_array_size(found))
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "`anneal profile --list` shows the jobs",
                  "there is no job %" G_GINT64_FORMAT, id);
    return json_incref(json_array_get(found, 0));
}

static bool check_services(Service *service, const Caller *caller, const json_t *names, GError **error)
{
    JSON_FOR_EACH (name, names)
        if (!access_check_service(service, caller, json_string_value(name), error))
            return false;
    return json_array_size(names) || access_check_service(service, caller, NULL, error);
}

static bool add_order(Service *service, const Caller *caller, const json_t *order, int64_t *id, GError **error)
{
    static const char remedy[] = "`anneal hosts` lists the hosts that take jobs: those that run anneal-sampler with no "
                                 "command or --pid";
    int64_t open;
    if (!orders_count_open(service->db, caller->owner, &open, error))
        return false;
    if (open >= MAX_OPEN_JOBS)
        return error_fail(error, ANNEAL_ERROR_BUSY, "wait for one, or end one with `anneal profile --cancel`",
                          "this owner has %d jobs running", MAX_OPEN_JOBS);
    g_auto(GStrv) absent = orders_absent_hosts(service->db, json_object_get(order, "hosts"), error);
    if (absent && absent[0])
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "host '%s' is sending no heartbeats", absent[0]);
    return absent && orders_add(service->db, caller->owner, order, id, error) &&
           (*id ||
            error_fail(error, ANNEAL_ERROR_NOT_FOUND, remedy, "the job selects no host that is sending heartbeats"));
}

json_t *order_start(Service *service, const Caller *caller, const json_t *request, GError **error)
{
    int64_t id;
    g_autoptr(json_t) order = order_check(request, error);
    return order && check_services(service, caller, json_object_get(order, "services"), error) &&
                   add_order(service, caller, order, &id, error)
               ? describe(service, caller, id, error)
               : NULL;
}

json_t *order_report(Service *service, const Caller *caller, const char *id, GError **error)
{
    int64_t number;
    return selection_parse_job(id, &number, error) ? describe(service, caller, number, error) : NULL;
}

json_t *order_cancel(Service *service, const Caller *caller, const char *id, GError **error)
{
    int64_t number;
    bool is_allowed;
    if (!selection_parse_job(id, &number, error) ||
        !orders_cancel(service->db, number, caller_scope(caller), &is_allowed, error))
        return NULL;
    g_autoptr(json_t) order = describe(service, caller, number, error);
    if (order && !is_allowed)
        error_set(error, ANNEAL_ERROR_DENIED, "ask that owner or an admin", "job %s is another owner's", id);
    return is_allowed ? g_steal_pointer(&order) : NULL;
}

json_t *order_list(Service *service, const Caller *caller, GError **error)
{
    json_t *orders = orders_describe(service->db, scope_of(caller), 0, error);
    return orders ? json_pack("{s:o}", "jobs", orders) : NULL;
}
