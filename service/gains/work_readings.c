#include <math.h>
#include <string.h>

#include "base/build_id.h"
#include "service/debug_store.h"
#include "service/gains/function_entry.h"
#include "service/gains/work.h"
#include "service/registry.h"
#include "service/state.h"
#include "storage/work.h"
#include "wire/meters.h"

enum { MAX_READING_S = 2 * 3600, MAX_CLOCK_LEAD_S = 60, REFRESH_DELAY_S = 600, MAX_PROBLEM_CHARACTERS = 500 };

/* They keep every sum and quotient finite. */
static const double LEAST_FIGURE = 1e-9, MOST_FIGURE = 1e20, LEAST_READING_S = 1e-3;

static double now(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}

static unsigned refresh_delay_s(const Service *service)
{
    return (unsigned)MIN(REFRESH_DELAY_S, service->config.publish_interval_s);
}

static bool check_host(const char *host, GError **error)
{
    return host && *host ? registry_check_label("host", host, error)
                         : error_fail(error, ANNEAL_ERROR_USAGE, "give it as `hostname` prints it", "no host is named");
}

/* Appends it in the form that work_add_readings takes, unless its times are of no use. */
static bool add_reading(json_t *readings, const json_t *given, GError **error)
{
    static const char *const figures[] = {"cpu_seconds",  "work",          "probing_seconds", "cycles",
                                          "instructions", "icache_misses", "branch_misses"};
    BuildId id = {0};
    const char *build_id = json_text(given, "build_id"), *problem = json_text(given, "problem");
    bool has_cpu = json_object_get(given, "cpu_seconds"), has_work = json_object_get(given, "work");
    if ((build_id || has_cpu || problem) && !build_id_parse(&id, build_id ? build_id : "", error))
        return false;
    double seconds = json_double(given, "until") - json_double(given, "since"), ended = json_double(given, "until");
    ended = ended > now() + MAX_CLOCK_LEAD_S ? now() : ended;
    if (!problem && !(seconds >= LEAST_READING_S && seconds <= MAX_READING_S && ended > MAX_READING_S))
        return true;
    g_autofree char *short_problem =
        problem ? g_utf8_substring(problem, 0, MIN(g_utf8_strlen(problem, -1), MAX_PROBLEM_CHARACTERS)) : NULL;
    json_t *reading = json_pack("{s:I, s:s, s:s?, s:s, s:f, s:f}", "meter", (json_int_t)json_int(given, "meter"),
                                "build_id", build_id_hex(&id).text, "problem", short_problem, "holds",
                                has_cpu ? (has_work ? "both" : "cpu") : "work", "began", problem ? 0 : ended - seconds,
                                "ended", problem ? 1 : ended);
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        double figure = fmin(json_double(given, figures[i]), MOST_FIGURE);
        json_object_set_new(reading, figures[i], json_real(figure < LEAST_FIGURE ? 0 : figure));
    }
    return json_array_append_new(readings, reading) == 0;
}

static json_t *pushed_source(Service *service, const Caller *caller, const char *text, GError **error)
{
    Name name;
    /* A sampler's token learns nothing of which names exist. */
    bool is_known = caller->role == ROLE_SAMPLER
                        ? registry_check_name(text, error) && names_find(service->db, text, OWNER_ANY, &name, error)
                        : registry_find_name(service, caller, text, &name, error);
    g_autoptr(json_t) source = is_known ? work_source(service->db, &name, error) : NULL;
    if (!source || g_strcmp0(json_text(source, "kind"), METER_PUSHED) == 0)
        return g_steal_pointer(&source);
    g_autofree char *remedy = g_strdup_printf("its owner can change that with `anneal work %s --pushed`", text);
    error_set(error, ANNEAL_ERROR_CONFLICT, remedy, "%s does not take pushed work", text);
    return NULL;
}

json_t *work_push(Service *service, const Caller *caller, const char *name, const json_t *request, GError **error)
{
    g_autoptr(json_t) source = pushed_source(service, caller, name, error);
    const char *host, *instance = "", *build_id = NULL;
    CounterValue value = {.at = now()}, before;
    if (!source ||
        !registry_unpack(request, error, "{s:s, s:F, s?s, s?s, s?F}", "host", &host, "total", &value.total, "instance",
                         &instance, "build_id", &build_id, "at", &value.at) ||
        !check_host(host, error) || !registry_check_label("instance", instance, error))
        return NULL;
    if (value.total < 0 || value.at <= 0 || value.at > now() + MAX_CLOCK_LEAD_S) {
        error_set(error, ANNEAL_ERROR_USAGE, "send a counter's running total, and its time in seconds",
                  "the total is below 0, or the time is not a past Unix time");
        return NULL;
    }
    g_autoptr(Db) transaction = db_begin(service->db, error);
    if (!transaction || !work_swap_counter(transaction, json_int(source, "id"), host, instance, value, &before, error))
        return NULL;
    /* A total that fell belongs to a process that has started again from 0. */
    double work = value.total < before.total ? value.total : value.total - before.total;
    g_autoptr(json_t) given = json_pack("{s:I, s:s*, s:f, s:f, s:f}", "meter", (json_int_t)json_int(source, "id"),
                                        "build_id", build_id, "since", before.at, "until", value.at, "work", work);
    g_autoptr(json_t) readings = json_array();
    if (!add_reading(readings, given, error) ||
        !work_add_readings(transaction, host, "", readings, refresh_delay_s(service), error) ||
        !db_commit(transaction, error))
        return NULL;
    return json_pack("{s:f}", "counted", json_array_size(readings) ? work : 0);
}

/* Leaves *address 0 if the function cannot be counted in this build, or not yet. */
static bool resolve(Service *service, const json_t *source, uint64_t *address, GError **error)
{
    const char *build_id = json_text(source, "build_id");
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_store_open(service, build_id, (int)json_int(source, "owner"), &held, error))
        return false;
    if (!held || sym_index_info(held->index)->detail < SYM_DETAIL_LINES)
        return true;
    g_autoptr(GError) cause = NULL;
    if (!function_entry_find(held->index, json_text(json_object_get(source, "settings"), "function"), address, &cause))
        *address = 0;
    g_autofree char *text = cause ? g_strjoin("; ", cause->message, error_remedy(cause), NULL) : NULL;
    g_autofree char *problem = text ? g_utf8_make_valid(text, -1) : NULL;
    return work_note_function(service->db, json_int(source, "id"), build_id, *address, problem, error);
}

/* A function's name stays here: hosts see no symbols. */
static bool add_meter(Service *service, const json_t *source, json_t *meters, GError **error)
{
    g_autoptr(json_t) meter = json_copy(json_object_get(source, "settings"));
    json_object_set(meter, "id", json_object_get(source, "id"));
    json_object_set(meter, "build_id", json_object_get(source, "build_id"));
    if (json_object_del(meter, "function") == 0) {
        uint64_t address = (uint64_t)json_int(source, "address");
        if (!json_flag(source, "is_resolved") && !resolve(service, source, &address, error))
            return false;
        if (!address)
            return true;
        json_object_set_new(meter, "address", json_integer((json_int_t)address));
    }
    return json_array_append(meters, meter) == 0;
}

static bool take_readings(Service *service, const json_t *request, GError **error)
{
    const char *host = json_text(request, "host"), *cpu_model = json_text(request, "cpu_model");
    g_autoptr(json_t) readings = json_array();
    if (!check_host(host, error) || !registry_check_label("CPU model", cpu_model, error))
        return false;
    JSON_FOR_EACH (given, json_object_get(request, "readings"))
        if (!add_reading(readings, given, error))
            return false;
    return !json_array_size(readings) ||
           work_add_readings(service->db, host, cpu_model ? cpu_model : "", readings, refresh_delay_s(service), error);
}

json_t *work_exchange(Service *service, const json_t *request, GError **error)
{
    const json_t *builds = json_object_get(request, "builds");
    if (MAX(json_array_size(builds), json_array_size(json_object_get(request, "readings"))) > METERS_MAX_ITEMS) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, NULL, "a request has at most %d builds and readings",
                  METERS_MAX_ITEMS);
        return NULL;
    }
    if (!take_readings(service, request, error))
        return NULL;
    g_autoptr(json_t) sources =
        json_array_size(builds) ? work_sources_of_builds(service->db, builds, error) : json_array();
    g_autoptr(json_t) meters = json_array();
    JSON_FOR_EACH (source, sources)
        if (!add_meter(service, source, meters, error))
            return NULL;
    return sources ? json_pack("{s:O}", "meters", meters) : NULL;
}
