#include "sampler/heartbeat.h"

#include <sys/eventfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/log.h"
#include "sampler/telemetry.h"
#include "wire/heartbeat.h"

enum { PATIENCE_S = 10 };

struct Heartbeat {
    const Settings *settings;
    HttpClient *client;
    json_t *host;                         /* the members that never change */
    int ended;                            /* an eventfd */
    gint64 sent_at, due_at, paused_until; /* monotonic */
    bool is_failing;

    GThread *thread; /* NULL unless one is on its way; until it is joined, it owns the rest */
    json_t *request;
    GError *error;
};

static json_t *describe_host(const Settings *settings)
{
    json_t *labels = json_object();
    g_autoptr(GHashTable) given = settings_labels(settings);
    GHashTableIter iter;
    gpointer key, value;
    for (g_hash_table_iter_init(&iter, given); g_hash_table_iter_next(&iter, &key, &value);)
        json_object_set_new(labels, key, json_string(value));
    struct utsname host;
    uname(&host);
    g_autofree char *name = g_utf8_make_valid(host.nodename, -1);
    g_autofree char *id =
        g_strdup_printf("%08x%08x%08x%08x", g_random_int(), g_random_int(), g_random_int(), g_random_int());
    g_autofree char *model = telemetry_cpu_model();
    json_t *limits = json_pack("{si si sf}", "frequency", settings->max_frequency, "seconds", settings->max_seconds,
                               "cpu_percent", settings->cpu_budget);
    return json_pack("{ss ss ss ss ss ss so ss si so}", "sampler", id, "host", name, "arch", host.machine, "version",
                     ANNEAL_VERSION, "kernel", host.release, "cpu_model", model, "labels", labels, "mode",
                     settings->dormant ? "dormant" : "continuous", "interval", settings->heartbeat_s, "limits", limits);
}

Heartbeat *heartbeat_new(const Settings *settings, GError **error)
{
    HttpClient *client = http_client_new(&settings->server, error);
    if (!client)
        return NULL;
    Heartbeat *heartbeat = g_new0(Heartbeat, 1);
    heartbeat->settings = settings;
    heartbeat->client = client;
    heartbeat->host = describe_host(settings);
    heartbeat->ended = eventfd(0, EFD_CLOEXEC);
    return heartbeat;
}

void heartbeat_free(Heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    if (heartbeat->thread)
        json_decref(heartbeat_receive(heartbeat, &(bool){false}));
    http_client_free(heartbeat->client);
    json_decref(heartbeat->host);
    close(heartbeat->ended);
    g_free(heartbeat);
}

int heartbeat_due_in_ms(const Heartbeat *heartbeat, bool has_news)
{
    gint64 due_at = MAX(has_news ? 0 : heartbeat->due_at, heartbeat->paused_until);
    return heartbeat->thread ? -1 : (int)MAX((due_at - g_get_monotonic_time() + 999) / 1000, 0);
}

static gpointer post(gpointer data)
{
    Heartbeat *heartbeat = data;
    HttpRequest request = {
        .method = "POST", .path = HEARTBEAT_PATH, .json = heartbeat->request, .patience_s = PATIENCE_S};
    json_t *reply = http_client_send_json(heartbeat->client, &request, &heartbeat->error);
    eventfd_write(heartbeat->ended, 1);
    return reply;
}

void heartbeat_send(Heartbeat *heartbeat, json_t *request)
{
    json_object_update(request, heartbeat->host);
    heartbeat->request = request;
    heartbeat->sent_at = g_get_monotonic_time();
    heartbeat->thread = g_thread_new("heartbeat", post, heartbeat);
}

int heartbeat_fd(const Heartbeat *heartbeat)
{
    return heartbeat->ended;
}

json_t *heartbeat_receive(Heartbeat *heartbeat, bool *is_back)
{
    json_t *reply = g_thread_join(g_steal_pointer(&heartbeat->thread));
    eventfd_read(heartbeat->ended, &(eventfd_t){0});
    json_decref(g_steal_pointer(&heartbeat->request));
    g_autoptr(GError) error = g_steal_pointer(&heartbeat->error);
    *is_back = reply && heartbeat->is_failing;
    if (error && !heartbeat->is_failing)
        log_message("no heartbeat: %s; trying again", error->message);
    if (*is_back)
        log_message("the server answers again");
    heartbeat->is_failing = !reply;

    /* A little early at random, so that hosts that started together drift apart. */
    int64_t asked = json_int(reply, "interval"), own = heartbeat->settings->heartbeat_s;
    double seconds = (double)(asked > 0 ? MIN(asked, own) : own) * g_random_double_range(0.9, 1);
    unsigned pause_s = reply ? 0 : MIN(http_client_retry_after(heartbeat->client), LONGEST_RETRY_AFTER_S);
    heartbeat->paused_until =
        g_get_monotonic_time() + (gint64)(pause_s * g_random_double_range(1, 1.5) * G_USEC_PER_SEC);
    heartbeat->due_at = heartbeat->sent_at + (gint64)(seconds * G_USEC_PER_SEC);
    return reply;
}
