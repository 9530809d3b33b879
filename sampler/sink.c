#include "sampler/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"

enum {
    FIRST_RETRY_MS = 250,
    LONGEST_RETRY_MS = 30000,
    /* Past either of these, batches that wait for the server go to a file instead. */
    MAX_WAITING_BYTES = 8 << 20,
    PATIENCE_AT_EXIT_S = 5,
};

struct Sink {
    HttpClient *client; /* NULL when the file is the destination */
    char *path;
    FILE *file;
    GError *file_error, *server_error;

    GThread *thread;
    GMutex mutex; /* over all below */
    GCond changed;
    GQueue waiting; /* GBytes */
    size_t waiting_bytes;
    gint64 deadline; /* monotonic; 0 until no more batches will come */
};

static bool fail_on_file(const Sink *sink, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_FAILED, "choose a place that is writable and has room", "cannot write %s: %s",
                      sink->path, g_strerror(errno));
}

static void write_to_file(Sink *sink, GBytes *batch)
{
    if (sink->file_error)
        return;
    if (!sink->file) {
        sink->path = g_build_filename(g_get_tmp_dir(), "anneal-unsent-XXXXXX.batches", NULL);
        sink->file = fdopen(g_mkstemp_full(sink->path, O_WRONLY | O_CLOEXEC, 0600), "w");
    }
    /* A pipe cannot be synced, and need not be. */
    if (!sink->file || fwrite(g_bytes_get_data(batch, NULL), g_bytes_get_size(batch), 1, sink->file) != 1 ||
        fflush(sink->file) != 0 || (fsync(fileno(sink->file)) != 0 && errno != EINVAL))
        fail_on_file(sink, &sink->file_error);
}

/* Sleeps before another try; false if there should be none. */
static bool wait_to_retry(Sink *sink, unsigned delay_ms)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    gint64 until = g_get_monotonic_time() + (gint64)(delay_ms * g_random_double_range(1, 1.5)) * 1000;
    bool was_ending = sink->deadline;
    while (sink->waiting_bytes <= MAX_WAITING_BYTES && was_ending == (sink->deadline != 0) &&
           g_cond_wait_until(&sink->changed, &sink->mutex, was_ending ? MIN(until, sink->deadline) : until)) {
    }
    return sink->waiting_bytes <= MAX_WAITING_BYTES && (!sink->deadline || g_get_monotonic_time() < sink->deadline);
}

static bool upload(Sink *sink, GBytes *batch)
{
    for (unsigned delay_ms = FIRST_RETRY_MS;; delay_ms = MIN(2 * delay_ms, LONGEST_RETRY_MS)) {
        g_autoptr(GError) error = NULL;
        if (http_client_post_batch(sink->client, batch, &error))
            return true;
        bool may_pass = g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE);
        if (may_pass && delay_ms == FIRST_RETRY_MS && !sink->server_error)
            log_message("%s; trying again", error->message);
        if (!may_pass || !wait_to_retry(sink, MAX(delay_ms, 1000 * http_client_retry_after(sink->client)))) {
            g_clear_error(&sink->server_error);
            sink->server_error = g_steal_pointer(&error);
            return false;
        }
    }
}

/* NULL once no more will come. */
static GBytes *next_batch(Sink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    while (g_queue_is_empty(&sink->waiting) && !sink->deadline)
        g_cond_wait(&sink->changed, &sink->mutex);
    GBytes *batch = g_queue_pop_head(&sink->waiting);
    sink->waiting_bytes -= batch ? g_bytes_get_size(batch) : 0;
    return batch;
}

static gpointer deliver(gpointer data)
{
    Sink *sink = data;
    for (GBytes *batch; (batch = next_batch(sink)); g_bytes_unref(batch)) {
        if (!sink->client || !upload(sink, batch))
            write_to_file(sink, batch);
    }
    return NULL;
}

static Sink *start(Sink *sink)
{
    sink->thread = g_thread_new("deliver", deliver, sink);
    return sink;
}

Sink *sink_open_file(const char *path, GError **error)
{
    g_autoptr(Sink) sink = g_new0(Sink, 1);
    sink->path = g_strdup(path);
    sink->file = fopen(path, "we");
    return sink->file || fail_on_file(sink, error) ? start(g_steal_pointer(&sink)) : NULL;
}

Sink *sink_open_server(const HttpClientOptions *options, GError **error)
{
    g_autoptr(Sink) sink = g_new0(Sink, 1);
    sink->client = http_client_new(options, error);
    return sink->client && http_client_check(sink->client, error) ? start(g_steal_pointer(&sink)) : NULL;
}

void sink_put(Sink *sink, const Batch *batch)
{
    GBytes *bytes = batch_encode(batch);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    sink->waiting_bytes += g_bytes_get_size(bytes);
    g_queue_push_tail(&sink->waiting, bytes);
    g_cond_signal(&sink->changed);
}

static void drain(Sink *sink)
{
    if (!sink->thread)
        return;
    g_mutex_lock(&sink->mutex);
    sink->deadline = g_get_monotonic_time() + PATIENCE_AT_EXIT_S * G_TIME_SPAN_SECOND;
    g_cond_signal(&sink->changed);
    g_mutex_unlock(&sink->mutex);
    g_thread_join(g_steal_pointer(&sink->thread));
}

bool sink_finish(Sink *sink, GError **error)
{
    drain(sink);
    if (sink->file_error) {
        g_propagate_error(error, g_steal_pointer(&sink->file_error));
        return false;
    }
    if (!sink->server_error)
        return true;
    g_autofree char *remedy = g_strdup_printf("the samples are kept; send them with `anneal import %s`", sink->path);
    return error_fail(error, sink->server_error->code, remedy, "%s", sink->server_error->message);
}

void sink_free(Sink *sink)
{
    if (!sink)
        return;
    drain(sink);
    g_clear_pointer(&sink->client, http_client_free);
    g_clear_error(&sink->file_error);
    g_clear_error(&sink->server_error);
    if (sink->file)
        fclose(sink->file);
    g_free(sink->path);
    g_free(sink);
}
