#include "service/hosts/heartbeat.h"

#include <math.h>
#include <string.h>

#include "base/build_id.h"
#include "service/hosts/uploads.h"
#include "service/state.h"
#include "storage/hosts.h"
#include "storage/orders.h"
#include "wire/heartbeat.h"

enum {
    MAX_NAME_BYTES = 255,
    MAX_TEXT_CHARACTERS = 1024,
    MAX_ITEMS = 1000,
    MAX_INTERVAL_S = 3600,
    BUSY_INTERVAL_S = 2, /* while a job runs, so that progress shows and a cancellation arrives */
    MISSED_HEARTBEATS = 3,
    SILENCE_GRACE_S = 10,
};

#define MAX_NUMBER 1e15

/* What a heartbeat is made to look like. An array holds the pattern of its items, and {"*": ...} takes any key. */
static const char pattern_text[] =
    "{'sampler': '', 'host': '', 'arch': '', 'version': '', 'kernel': '', 'cpu_model': '', 'cpus': 0,"
    " 'labels': {'*': ''}, 'services': [''], 'mode': '', 'branches': '', 'interval': 0.0, 'throttle': 0.0,"
    " 'limits': {'frequency': 0, 'seconds': 0, 'cpu_percent': 0.0},"
    " 'overhead': {'cpu_percent': 0.0, 'memory_bytes': 0}, 'spool': {'batches': 0, 'bytes': 0, 'dropped': 0},"
    " 'errors': [''], 'binaries': [''],"
    " 'jobs': [{'id': 0, 'state': '', 'elapsed': 0.0, 'seconds': 0.0, 'frequency': 0, 'samples': 0, 'problems': "
    "['']}]}";

static const json_t *heartbeat_pattern(void)
{
    static json_t *pattern;
    if (g_once_init_enter(&pattern)) {
        g_autofree char *text = g_strdelimit(g_strdup(pattern_text), "'", '"');
        g_once_init_leave(&pattern, json_loads(text, 0, NULL));
    }
    return pattern;
}

static json_t *conform(const json_t *value, const json_t *pattern);

static json_t *conform_object(const json_t *value, const json_t *pattern)
{
    json_t *object = json_object(), *any = json_object_get(pattern, "*"), *member;
    const char *key;
    json_object_foreach((json_t *)(any ? value : pattern), key, member)
    {
        if (json_object_size(object) < MAX_ITEMS)
            json_object_set_new(object, key, conform(json_object_get(value, key), any ? any : member));
    }
    return object;
}

/* A value that is missing or of another type becomes empty. */
static json_t *conform(const json_t *value, const json_t *pattern)
{
    if (json_is_object(pattern))
        return conform_object(value, pattern);
    if (json_is_array(pattern)) {
        json_t *array = json_array();
        for (size_t i = 0; i < MIN(json_array_size(value), MAX_ITEMS); i++)
            json_array_append_new(array, conform(json_array_get(value, i), json_array_get(pattern, 0)));
        return array;
    }
    if (json_is_string(pattern)) {
        const char *text = json_is_string(value) ? json_string_value(value) : "";
        glong length = MIN(g_utf8_strlen(text, -1), MAX_TEXT_CHARACTERS);
        return json_stringn(text, (size_t)(g_utf8_offset_to_pointer(text, length) - text));
    }
    double number = fmin(fmax(json_number_value(value), 0), MAX_NUMBER);
    return json_is_integer(pattern) ? json_integer((json_int_t)number) : json_real(number);
}

static bool check_members(json_t *heartbeat, GError **error)
{
    static const char remedy[] = "wire/heartbeat.h describes a heartbeat";
    static const char *const states[] = {"running", "done", "cancelled", "failed", NULL};
    size_t sampler = strlen(json_text(heartbeat, "sampler")), host = strlen(json_text(heartbeat, "host"));
    if (!sampler || !host || MAX(sampler, host) > MAX_NAME_BYTES)
        return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "a heartbeat names its sampler and host in 1 to %d bytes",
                          MAX_NAME_BYTES);
    JSON_FOR_EACH (job, json_object_get(heartbeat, "jobs"))
        if (!g_strv_contains(states, json_text(job, "state")))
            return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "a job has no state '%s'", json_text(job, "state"));
    JSON_FOR_EACH (binary, json_object_get(heartbeat, "binaries")) {
        BuildId id;
        if (!build_id_parse(&id, json_string_value(binary), error))
            return false;
        json_string_set(binary, build_id_hex(&id).text);
    }
    return true;
}

json_t *heartbeat_check(const json_t *request, GError **error)
{
    g_autoptr(json_t) heartbeat = conform(request, heartbeat_pattern());
    return check_members(heartbeat, error) ? g_steal_pointer(&heartbeat) : NULL;
}

static int64_t allowed_silence_s(const json_t *heartbeat)
{
    double interval = json_double(heartbeat, "interval");
    interval = interval > 0 ? MIN(interval, MAX_INTERVAL_S) : HEARTBEAT_DEFAULT_INTERVAL_S;
    return (int64_t)ceil(MISSED_HEARTBEATS * interval) + SILENCE_GRACE_S;
}

static bool add(json_t *reply, const char *key, json_t *value)
{
    return json_object_set_new(reply, key, value) == 0;
}

json_t *heartbeat_answer(Service *service, const json_t *request, GError **error)
{
    g_autoptr(json_t) heartbeat = heartbeat_check(request, error);
    SamplerBusiness business;
    if (!heartbeat || !hosts_note_heartbeat(service->db, heartbeat, allowed_silence_s(heartbeat), &business, error))
        return NULL;
    const char *sampler = json_text(heartbeat, "sampler");
    const json_t *reports = json_object_get(heartbeat, "jobs"), *binaries = json_object_get(heartbeat, "binaries");
    const json_t *services = json_object_get(heartbeat, "services");
    g_autoptr(json_t) reply = json_object();
    if (!add(reply, "jobs",
             business.has_orders ? orders_exchange(service->db, sampler, reports, error) : json_array()) ||
        !add(reply, "branches", appetites_of_services(service->appetites, service->db, services, error)) ||
        !add(reply, "upload",
             business.may_be_asked ? host_uploads_ask(service, sampler, binaries, error) : json_array()))
        return NULL;
    bool is_busy = json_array_size(json_object_get(reply, "jobs")) || json_array_size(json_object_get(reply, "upload"));
    JSON_FOR_EACH (report, reports)
        is_busy |= strcmp(json_text(report, "state"), "running") == 0;
    if (is_busy)
        add(reply, "interval", json_integer(BUSY_INTERVAL_S));
    return g_steal_pointer(&reply);
}
