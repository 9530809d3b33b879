#include "sampler/work/meters.h"

#include <sys/utsname.h>

#include "base/log.h"
#include "sampler/telemetry.h"
#include "sampler/work/meter.h"
#include "wire/meters.h"

enum { PATIENCE_S = 10 };

/* A command may start its real program a little later, so its scans come at doubling intervals from this one on. A
 * whole host's are dear, and after the first they come once an interval. */
static const gint64 FIRST_SCAN_AFTER = 250 * G_TIME_SPAN_MILLISECOND;

struct Meters {
    const Settings *settings;
    HttpClient *client;
    Programs *programs;
    UsageKeeper *keeper; /* NULL while there is no meter */
    GPtrArray *meters;
    GThread *thread;
    GAsyncQueue *stop; /* gets an item when it is time to */
    bool is_failing;
};

/* Readings are not sent twice: a lost one loses CPU time and work alike. */
static json_t *exchange(Meters *meters, json_t *readings)
{
    json_t *builds = json_array();
    g_autoptr(GList) programs = programs_list(meters->programs);
    for (GList *item = programs; item; item = item->next)
        json_array_append_new(builds, json_string(build_id_hex(&((const Program *)item->data)->id).text));
    struct utsname host;
    uname(&host);
    g_autofree char *name = g_utf8_make_valid(host.nodename, -1), *model = telemetry_cpu_model();
    g_autoptr(json_t) body =
        json_pack("{s:s, s:s, s:o, s:O}", "host", name, "cpu_model", model, "builds", builds, "readings", readings);
    const HttpRequest request = {.method = "POST", .path = METERS_PATH, .json = body, .patience_s = PATIENCE_S};
    g_autoptr(GError) error = NULL;
    json_t *reply = http_client_send_json(meters->client, &request, &error);
    if (error && json_array_size(readings) && !meters->is_failing)
        log_message("readings of work are being lost: %s", error->message);
    meters->is_failing = !reply;
    return reply;
}

static gboolean obeys(gconstpointer meter, gconstpointer order)
{
    return json_equal(meter_order(meter), order);
}

static void obey(Meters *meters, const json_t *orders)
{
    g_autoptr(GPtrArray) earlier = g_steal_pointer(&meters->meters);
    meters->meters = g_ptr_array_new_with_free_func((GDestroyNotify)meter_free);
    JSON_FOR_EACH (order, orders) {
        guint at;
        if (g_ptr_array_find_with_equal_func(earlier, order, obeys, &at))
            g_ptr_array_add(meters->meters, g_ptr_array_steal_index_fast(earlier, at));
        else if (json_text(order, "build_id") && meters->meters->len < METERS_MAX_ITEMS)
            g_ptr_array_add(meters->meters, meter_new(meters->settings, order, &meters->keeper));
    }
    g_ptr_array_set_size(earlier, 0);
    if (!meters->meters->len)
        g_clear_pointer(&meters->keeper, usage_keeper_free);
}

static json_t *read_all(const Meters *meters)
{
    json_t *readings = json_array();
    for (guint i = 0; i < meters->meters->len; i++)
        json_array_append_new(readings, meter_read(meters->meters->pdata[i]));
    return readings;
}

static void attend(Meters *meters, bool is_reading_due)
{
    g_autoptr(json_t) readings = is_reading_due ? read_all(meters) : json_array();
    g_autoptr(json_t) reply = programs_scan(meters->programs) || is_reading_due ? exchange(meters, readings) : NULL;
    if (reply)
        obey(meters, json_object_get(reply, "meters"));
    /* A short process may have ended while the server answered. */
    if (reply && meters->meters->len)
        programs_scan(meters->programs);
    for (guint i = 0; i < meters->meters->len; i++)
        meter_follow(meters->meters->pdata[i], meters->programs);
}

static gpointer run(gpointer data)
{
    Meters *meters = data;
    gint64 interval = meters->settings->interval_s * G_TIME_SPAN_SECOND, pause = FIRST_SCAN_AFTER;
    gint64 reading_at = g_get_monotonic_time() + interval;
    while (!g_async_queue_timeout_pop(meters->stop, CLAMP(reading_at - g_get_monotonic_time(), 0, pause))) {
        bool is_reading_due = g_get_monotonic_time() >= reading_at;
        if (is_reading_due)
            reading_at = g_get_monotonic_time() + interval;
        attend(meters, is_reading_due);
        pause = settings_whole_host(meters->settings) ? interval : MIN(2 * pause, interval);
    }
    g_autoptr(json_t) readings = read_all(meters);
    if (json_array_size(readings) && !meters->is_failing)
        json_decref(exchange(meters, readings));
    return NULL;
}

Meters *meters_start(const Settings *settings)
{
    HttpClient *client = settings->output || settings->no_work ? NULL : http_client_new(&settings->server, NULL);
    if (!client)
        return NULL;
    Meters *meters = g_new(Meters, 1);
    *meters = (Meters){.settings = settings,
                       .client = client,
                       .programs = programs_new(settings),
                       .meters = g_ptr_array_new(),
                       .stop = g_async_queue_new()};
    meters->thread = g_thread_new("meters", run, meters);
    return meters;
}

void meters_free(Meters *meters)
{
    g_async_queue_push(meters->stop, meters);
    g_thread_join(meters->thread);
    obey(meters, NULL);
    g_ptr_array_unref(meters->meters);
    g_async_queue_unref(meters->stop);
    programs_free(meters->programs);
    http_client_free(meters->client);
    g_free(meters);
}
