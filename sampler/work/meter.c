#include "sampler/work/meter.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "sampler/work/listeners.h"
#include "sampler/work/thread_counters.h"
#include "wire/meters.h"

static const gint64 RETRY_AFTER = G_TIME_SPAN_HOUR;

struct Meter {
    const Settings *settings;
    json_t *order;
    UsageKeeper **keeper;
    GPtrArray *usages; /* one for each file of the build */
    ThreadCounters *counters;
    json_t *totals; /* of the metric at the last reading, by socket; NULL if it was not read */
    double since;   /* the last reading's Unix time; 0 before the first */

    /* After a failure, nothing is measured for a while. */
    GError *failure;
    gint64 failed_at;
};

Meter *meter_new(const Settings *settings, json_t *order, UsageKeeper **keeper)
{
    const Meter meter = {.settings = settings,
                         .order = json_incref(order),
                         .keeper = keeper,
                         .usages = g_ptr_array_new_with_free_func((GDestroyNotify)usage_free)};
    return g_memdup2(&meter, sizeof meter);
}

static void stop(Meter *meter)
{
    g_ptr_array_set_size(meter->usages, 0);
    g_clear_pointer(&meter->counters, thread_counters_free);
    json_decref(g_steal_pointer(&meter->totals));
    meter->since = 0;
}

void meter_free(Meter *meter)
{
    stop(meter);
    g_ptr_array_unref(meter->usages);
    json_decref(meter->order);
    g_clear_error(&meter->failure);
    g_free(meter);
}

const json_t *meter_order(const Meter *meter)
{
    return meter->order;
}

static bool is_kind(const Meter *meter, const char *kind)
{
    return g_strcmp0(json_text(meter->order, "kind"), kind) == 0;
}

static void give_up(Meter *meter)
{
    log_message("cannot measure the work of build %.12s: %s", json_text(meter->order, "build_id"),
                meter->failure->message);
    meter->failed_at = g_get_monotonic_time();
    stop(meter);
}

static bool has_file(const FileKey *key, void *meter)
{
    const GPtrArray *usages = ((const Meter *)meter)->usages;
    for (guint i = 0; i < usages->len; i++)
        if (memcmp(usage_key(usages->pdata[i]), key, sizeof *key) == 0)
            return true;
    return false;
}

/* A GET of another path might change something, so only the host can allow one. */
static bool check_path(const Meter *meter, GError **error)
{
    const char *path = json_text(meter->order, "path");
    const char *const *allowed = (const char *const *)meter->settings->metrics_paths;
    return (path &&
            (strcmp(path, METER_DEFAULT_PATH) == 0 || (*path == '/' && allowed && g_strv_contains(allowed, path)))) ||
           error_fail(error, ANNEAL_ERROR_DENIED, "allow it there with anneal-sampler --metrics-path",
                      "this host reads no page but " METER_DEFAULT_PATH);
}

/* The sum of the metric over the build's listeners. *work is NAN unless the same ones were read last time, and none
 * has started again from 0. */
static bool scrape(Meter *meter, double *work, GError **error)
{
    g_autoptr(json_t) before = g_steal_pointer(&meter->totals), totals = json_object();
    const char *metric = json_text(meter->order, "metric");
    g_autoptr(MetricSelector) selector =
        check_path(meter, error) ? metric_selector_parse(metric ? metric : "", error) : NULL;
    if (!selector)
        return false;
    g_autoptr(GArray) pids = programs_find_processes(has_file, meter);
    g_autoptr(GArray) listeners = listeners_find(pids, json_object_get(meter->order, "ports"));
    if (pids->len && !listeners->len)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "give the port of its own metrics, or push the counter",
                          "no process of the build listens on that port, on loopback or on every address");
    *work = before && json_object_size(before) == listeners->len ? 0 : NAN;
    for (guint i = 0; i < listeners->len; i++) {
        const Listener *listener = &g_array_index(listeners, Listener, i);
        g_autofree char *page = listener_get(listener, json_text(meter->order, "path"), error);
        g_autofree char *socket = g_strdup_printf("%" G_GUINT64_FORMAT, listener->socket);
        double total;
        if (!page || !metric_selector_sum(selector, page, &total, error))
            return false;
        json_object_set_new(totals, socket, json_real(total));
        *work += json_object_get(before, socket) && total >= json_double(before, socket)
                     ? total - json_double(before, socket)
                     : NAN;
    }
    meter->totals = g_steal_pointer(&totals);
    return true;
}

static void turn_counters(Meter *meter, json_t *reading)
{
    if (meter->counters)
        thread_counters_read(meter->counters, reading);
    g_clear_pointer(&meter->counters, thread_counters_free);
    g_autoptr(GArray) pids = thread_counters_exist(hardware_events) ? programs_find_processes(has_file, meter) : NULL;
    if (pids)
        meter->counters = thread_counters_start(hardware_events, pids);
}

static json_t *new_reading(const Meter *meter)
{
    return json_pack("{s:I, s:s}", "meter", (json_int_t)json_int(meter->order, "id"), "build_id",
                     json_text(meter->order, "build_id"));
}

static json_t *report_problem(const Meter *meter, const GError *problem)
{
    g_autofree char *text = g_strjoin("; ", problem->message, error_remedy(problem), NULL);
    json_t *reading = new_reading(meter);
    json_object_set_new(reading, "problem", json_string(text));
    return reading;
}

json_t *meter_read(Meter *meter)
{
    /* A page is as of its answer, so the CPU time is taken just after that. */
    g_autoptr(GError) problem = NULL;
    double scraped = NAN;
    if (meter->usages->len && is_kind(meter, METER_METRIC))
        scrape(meter, &scraped, &problem);
    UsageSum sum = {0};
    for (guint i = 0; i < meter->usages->len; i++)
        if (!usage_take(meter->usages->pdata[i], &sum, &meter->failure))
            give_up(meter);
    if (!meter->usages->len)
        return meter->failure ? report_problem(meter, meter->failure) : NULL;

    double since = meter->since, work = is_kind(meter, METER_METRIC) ? scraped : sum.calls;
    meter->since = (double)g_get_real_time() / G_USEC_PER_SEC;
    g_autoptr(json_t) reading = new_reading(meter);
    turn_counters(meter, reading);
    if (problem)
        return report_problem(meter, problem);
    if (since == 0 || isnan(work) || sum.cpu_seconds == 0)
        return NULL;
    json_object_update_new(reading, json_pack("{s:f, s:f, s:f, s:f}", "since", since, "until", meter->since,
                                              "cpu_seconds", sum.cpu_seconds, "probing_seconds", sum.probing_seconds));
    if (!is_kind(meter, METER_PUSHED))
        json_object_set_new(reading, "work", json_real(work));
    return g_steal_pointer(&reading);
}

static bool take_up(Meter *meter, const Program *program, GError **error)
{
    const CallCounting counting = {is_kind(meter, METER_FUNCTION) ? (uint64_t)json_int(meter->order, "address") : 0,
                                   MIN(json_double(meter->order, "max_cost"), METER_MOST_COST)};
    if (!counting.address && !is_kind(meter, METER_METRIC) && !is_kind(meter, METER_PUSHED))
        return error_fail(error, ANNEAL_ERROR_INVALID, "upgrade it", "the sampler does not know this way of counting");
    if (!*meter->keeper)
        *meter->keeper = usage_keeper_new(error);
    if (!*meter->keeper)
        return false;
    int fd = program_open(program);
    Usage *usage = fd < 0 ? NULL : usage_start(*meter->keeper, &program->key, fd, counting, error);
    if (usage)
        g_ptr_array_add(meter->usages, usage);
    return usage || fd < 0;
}

static int compare_key(gconstpointer program, gconstpointer key)
{
    return memcmp(&((const Program *)program)->key, key, sizeof(FileKey));
}

void meter_follow(Meter *meter, const Programs *programs)
{
    if (meter->failure && g_get_monotonic_time() - meter->failed_at < RETRY_AFTER)
        return;
    g_clear_error(&meter->failure);
    g_autoptr(GList) running = programs_list(programs);
    for (guint i = meter->usages->len; i-- > 0;)
        if (!g_list_find_custom(running, usage_key(meter->usages->pdata[i]), compare_key))
            g_ptr_array_remove_index(meter->usages, i);
    for (GList *item = running; item && !meter->failure; item = item->next) {
        const Program *program = item->data;
        if (g_strcmp0(build_id_hex(&program->id).text, json_text(meter->order, "build_id")) == 0 &&
            !has_file(&program->key, meter) && !take_up(meter, program, &meter->failure))
            give_up(meter);
    }
    /* The first reading only sets the start. */
    if (meter->since == 0)
        json_decref(meter_read(meter));
}
