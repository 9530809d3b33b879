/* The load generator: a fleet that uploads, and a build farm that pulls. It takes a plan, as bench_scale.py writes it,
 * and prints what happened as JSON.
 *
 * Requests follow a timetable, whatever became of earlier ones, and a latency counts from the time in the timetable.
 * Each has a connection of its own, as it would from that many hosts. */
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdio.h>

#include "replay.h"

enum { WINDOW_S = 60, ZONES = 3, PULLERS = 16, RETRY_US = 200000 };

typedef struct Stream Stream;

/* One kind of request. */
struct Stream {
    const json_t *plan;
    const Body *bodies; /* by service, release and variant */
    void (*request)(Stream *stream, CURL *curl, int64_t number);
    int64_t count, start_us;
    double gap_us; /* between requests; with 0, they follow each other at once */
    atomic_int_fast64_t next, refused, failed, samples, stack_samples;
    int64_t *latencies_us, *sizes;
};

static size_t count_bytes(char *data G_GNUC_UNUSED, size_t size, size_t count, void *total)
{
    *(int64_t *)total += (int64_t)(size * count);
    return size * count;
}

/* Returns the status, or 0 if there was none. */
static long perform(const Stream *stream, CURL *curl, const char *path, int64_t *received)
{
    g_autofree char *url = g_strconcat(json_text(stream->plan, "url"), path, NULL);
    long status = 0;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, received);
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static const json_t *pick(const json_t *array, int64_t number)
{
    return json_array_get(array, (size_t)number % json_array_size(array));
}

static void body_clear(void *body)
{
    g_bytes_unref(((Body *)body)->start);
}

static GArray *make_bodies(const json_t *plan, Replay *replay)
{
    GArray *bodies = g_array_new(FALSE, FALSE, sizeof(Body));
    g_array_set_clear_func(bodies, body_clear);
    unsigned factor = (unsigned)MAX(json_int(plan, "step_s") / WINDOW_S, 1);
    JSON_FOR_EACH (service, json_object_get(plan, "services")) {
        JSON_FOR_EACH (release, json_object_get(service, "releases")) {
            for (int64_t variant = 0; variant < json_int(plan, "variants"); variant++) {
                Body body = replay_body(replay, release, factor, bodies->len + 1);
                g_array_append_val(bodies, body);
            }
        }
    }
    return bodies;
}

static void upload(Stream *stream, CURL *curl, int64_t number)
{
    const json_t *plan = stream->plan, *services = json_object_get(plan, "services");
    int64_t host = number % json_int(plan, "hosts"), round = number / json_int(plan, "hosts");
    int64_t rank = host / (int64_t)json_array_size(services), step_s = json_int(plan, "step_s");
    /* With a step, a host's batches lie that far apart in the past, and each stands for all the minutes of a step. */
    int64_t end_s = step_s ? json_int(plan, "start_s") + round * step_s + WINDOW_S : g_get_real_time() / G_USEC_PER_SEC;
    g_autofree char *name = g_strdup_printf("host%" G_GINT64_FORMAT, host);
    g_autofree char *zone = g_strdup_printf("zone%" G_GINT64_FORMAT, rank / 7 % ZONES);
    int64_t service = host % (int64_t)json_array_size(services), variants = json_int(plan, "variants");
    int64_t releases = (int64_t)json_array_size(json_object_get(pick(services, 0), "releases"));
    const Body *body =
        &stream->bodies[(service * releases + rank % releases) * variants + g_random_int_range(0, (gint32)variants)];
    const Sender sender = {name, json_text(pick(services, host), "name"), zone, end_s - WINDOW_S, end_s};
    g_autoptr(GBytes) batch = replay_batch(body, &sender);
    stream->sizes[number] = (int64_t)g_bytes_get_size(batch);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, g_bytes_get_data(batch, NULL));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)g_bytes_get_size(batch));
    long status;
    while ((status = perform(stream, curl, "/v1/batches", &(int64_t){0})) == 429) {
        stream->refused++;
        if (!json_flag(plan, "retries"))
            return;
        g_usleep(RETRY_US);
    }
    stream->failed += status != 200;
    stream->samples += status == 200 ? (int64_t)body->samples : 0;
    stream->stack_samples += status == 200 ? (int64_t)body->stack_samples : 0;
}

static void pull(Stream *stream, CURL *curl, int64_t number)
{
    const char *path = json_string_value(pick(json_object_get(stream->plan, "pull_paths"), number));
    stream->failed += perform(stream, curl, path, &stream->sizes[number]) != 200;
}

static void *run_requests(void *data)
{
    Stream *stream = data;
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, g_getenv("ANNEAL_TOKEN"));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, count_bytes);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
    for (int64_t number; (number = stream->next++) < stream->count;) {
        int64_t now = g_get_monotonic_time();
        int64_t due = stream->gap_us > 0 ? stream->start_us + (int64_t)((double)number * stream->gap_us) : now;
        if (due > now)
            g_usleep(due - now);
        stream->request(stream, curl, number);
        stream->latencies_us[number] = g_get_monotonic_time() - due;
    }
    curl_easy_cleanup(curl);
    return NULL;
}

static void start(Stream *stream, double seconds, int64_t threads, GPtrArray *running)
{
    stream->latencies_us = g_new0(int64_t, stream->count);
    stream->sizes = g_new0(int64_t, stream->count);
    stream->gap_us = seconds * G_USEC_PER_SEC / (double)MAX(stream->count, 1);
    stream->start_us = g_get_monotonic_time();
    for (int64_t i = 0; i < threads; i++)
        g_ptr_array_add(running, g_thread_new("requests", run_requests, stream));
}

/* Frees the numbers. */
static json_t *take_numbers(int64_t *numbers, int64_t count)
{
    json_t *array = json_array();
    for (int64_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
    g_free(numbers);
    return array;
}

static json_t *finish(Stream *stream)
{
    return json_pack("{s:o, s:o, s:I, s:I, s:I, s:I}", "latencies_us",
                     take_numbers(stream->latencies_us, stream->count), "sizes",
                     take_numbers(stream->sizes, stream->count), "refused", (json_int_t)stream->refused, "failed",
                     (json_int_t)stream->failed, "samples", (json_int_t)stream->samples, "stack_samples",
                     (json_int_t)stream->stack_samples);
}

int main(void)
{
    g_autoptr(json_t) plan = json_loadf(stdin, 0, NULL);
    if (!plan) {
        fputs("give the plan, as JSON, on standard input\n", stderr);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Replay) replay = replay_open(json_text(plan, "recording"), &error);
    if (!replay)
        return error_report(error);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_autoptr(GArray) bodies = make_bodies(plan, replay);
    puts("starting");
    fflush(stdout);
    Stream uploads = {plan, (const Body *)bodies->data, upload, .count = json_int(plan, "batches")};
    Stream pulls = {plan, NULL, pull, .count = json_int(plan, "pulls")};
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    start(&uploads, json_double(plan, "seconds"), json_int(plan, "uploaders"), running);
    start(&pulls, json_double(plan, "seconds"), PULLERS, running);
    for (guint i = 0; i < running->len; i++)
        g_thread_join(running->pdata[i]);
    g_autoptr(json_t) report = json_pack("{s:o, s:o}", "uploads", finish(&uploads), "pulls", finish(&pulls));
    return json_dumpf(report, stdout, JSON_COMPACT) != 0;
}
