#include "sampler/sink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "wire/heartbeat.h"

enum { FIRST_RETRY_MS = 250, LONGEST_RETRY_MS = 60000, PATIENCE_AT_EXIT_S = 5, SERVER_NAME_DIGITS = 16 };

struct Sink {
    bool is_whole_host, spool_was_given;
    GThread *thread;
    /* Either these three, or the next two. */
    char *path;
    FILE *file;
    GAsyncQueue *unwritten; /* GBytes; an empty one is the last */
    HttpClient *client;
    Spool *spool;
    GError *error; /* the thread's latest, until it has ended */

    GMutex mutex; /* over all below */
    GCond changed;
    bool is_hurried;
    gint64 deadline; /* monotonic; 0 until no more batches will come */
};

static bool fail_on_file(const Sink *sink, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_FAILED, "choose a place that is writable and has room", "cannot write %s: %s",
                      sink->path, g_strerror(errno));
}

static gpointer write_all(gpointer data)
{
    Sink *sink = data;
    for (size_t size = 1; size;) {
        g_autoptr(GBytes) batch = g_async_queue_pop(sink->unwritten);
        const void *bytes = g_bytes_get_data(batch, &size);
        bool ok = !sink->error && (!size || fwrite(bytes, size, 1, sink->file) == 1) && fflush(sink->file) == 0;
        /* A pipe cannot be synced, and need not be. */
        if (ok && g_async_queue_length(sink->unwritten) == 0)
            ok = fsync(fileno(sink->file)) == 0 || errno == EINVAL;
        if (!ok && !sink->error)
            fail_on_file(sink, &sink->error);
    }
    return NULL;
}

/* Sleeps before another try; false if there should be none. The jitter keeps a fleet from returning all at once. */
static bool wait_to_retry(Sink *sink, unsigned delay_ms)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    unsigned asked_ms = 1000 * MIN(http_client_retry_after(sink->client), LONGEST_RETRY_AFTER_S);
    gint64 until = g_get_monotonic_time() + (gint64)(MAX(delay_ms, asked_ms) * g_random_double_range(1, 1.5)) * 1000;
    bool was_ending = sink->deadline;
    sink->is_hurried = false;
    /* Our own back-off is cut short by news of the server or by the end. A pause that the server asked for is not. */
    while ((asked_ms || (!sink->is_hurried && was_ending == (sink->deadline != 0))) &&
           g_cond_wait_until(&sink->changed, &sink->mutex, sink->deadline ? MIN(until, sink->deadline) : until)) {
    }
    return !sink->deadline || g_get_monotonic_time() < sink->deadline;
}

/* False once no more is to be sent. A host that is shutting down does not wait for a long backlog. */
static bool wait_for_batch(Sink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    while (!spool_state(sink->spool).batches && !sink->deadline)
        g_cond_wait(&sink->changed, &sink->mutex);
    bool is_late = sink->is_whole_host && sink->deadline && g_get_monotonic_time() > sink->deadline;
    return spool_state(sink->spool).batches && !is_late;
}

/* False if the same batch should be tried again. */
static bool upload_oldest(Sink *sink, bool is_first_try)
{
    uint64_t number;
    g_autoptr(GBytes) batch = spool_peek(sink->spool, &number);
    if (!batch)
        return true;
    g_autoptr(GError) error = NULL;
    bool is_delivered = http_client_post_batch(sink->client, batch, &error);
    bool is_settled = is_delivered || error->code == ANNEAL_ERROR_INVALID || error->code == ANNEAL_ERROR_TOO_LARGE;
    if (is_settled)
        spool_remove(sink->spool, number, is_delivered);
    if (error && (is_settled || is_first_try))
        log_message("%s; %s", error->message, is_settled ? "dropping that batch" : "trying again");
    if (error) {
        g_clear_error(&sink->error);
        sink->error = g_steal_pointer(&error);
    }
    return is_settled;
}

static gpointer upload_all(gpointer data)
{
    Sink *sink = data;
    for (unsigned delay_ms = 0; wait_for_batch(sink);) {
        delay_ms = upload_oldest(sink, delay_ms == 0) ? 0 : CLAMP(2 * delay_ms, FIRST_RETRY_MS, LONGEST_RETRY_MS);
        if (delay_ms && !wait_to_retry(sink, delay_ms))
            break;
    }
    return NULL;
}

static bool open_file(Sink *sink, const char *path, GError **error)
{
    sink->path = g_strdup(path);
    sink->file = fopen(path, "we");
    if (!sink->file)
        return fail_on_file(sink, error);
    sink->unwritten = g_async_queue_new();
    sink->thread = g_thread_new("deliver", write_all, sink);
    return true;
}

/* By default each server has its own, so that no batch goes to one that it was not meant for. */
static char *spool_path(const Settings *settings, const char *server)
{
    if (settings->spool)
        return g_strdup(settings->spool);
    const char *state = g_getenv("STATE_DIRECTORY");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, server, -1);
    return g_strdup_printf("%s%s/spool-%.*s", state ? state : g_get_user_state_dir(), state ? "" : "/anneal",
                           SERVER_NAME_DIGITS, digest);
}

static bool open_server(Sink *sink, const Settings *settings, GError **error)
{
    sink->client = http_client_new(&settings->server, error);
    if (!sink->client)
        return false;
    g_autoptr(GError) cause = NULL;
    if (!http_client_check(sink->client, &cause) && (!sink->is_whole_host || cause->code == ANNEAL_ERROR_DENIED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autofree char *directory = spool_path(settings, http_client_server(sink->client));
    sink->spool_was_given = settings->spool;
    sink->spool = spool_open(directory, (uint64_t)settings->spool_mb << 20);
    sink->thread = g_thread_new("deliver", upload_all, sink);
    return true;
}

Sink *sink_open(const Settings *settings, GError **error)
{
    g_autoptr(Sink) sink = g_new0(Sink, 1);
    sink->is_whole_host = settings_whole_host(settings);
    bool ok = settings->output ? open_file(sink, settings->output, error) : open_server(sink, settings, error);
    return ok ? g_steal_pointer(&sink) : NULL;
}

void sink_put(Sink *sink, const Batch *batch)
{
    g_autoptr(GBytes) bytes = batch_encode(batch);
    if (sink->file) {
        g_async_queue_push(sink->unwritten, g_steal_pointer(&bytes));
        return;
    }
    spool_put(sink->spool, bytes);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    g_cond_signal(&sink->changed);
}

SpoolState sink_state(Sink *sink)
{
    return spool_state(sink->spool);
}

void sink_hurry(Sink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->mutex);
    sink->is_hurried = true;
    g_cond_signal(&sink->changed);
}

static void drain(Sink *sink)
{
    if (!sink->thread)
        return;
    if (sink->file)
        g_async_queue_push(sink->unwritten, g_bytes_new(NULL, 0));
    g_mutex_lock(&sink->mutex);
    sink->deadline = g_get_monotonic_time() + PATIENCE_AT_EXIT_S * G_TIME_SPAN_SECOND;
    g_cond_signal(&sink->changed);
    g_mutex_unlock(&sink->mutex);
    g_thread_join(g_steal_pointer(&sink->thread));
}

static bool report_unsent(Sink *sink, GError **error)
{
    SpoolState state = spool_state(sink->spool);
    const char *directory = spool_directory(sink->spool),
               *cause = sink->error ? sink->error->message : "the spool is full";
    uint64_t lost = state.dropped + state.in_memory, kept = state.batches - state.in_memory;
    if (lost)
        log_message("%" PRIu64 " batches were lost", lost);
    if (kept && sink->is_whole_host)
        log_message("%" PRIu64 " batches wait in %s for the next start", kept, directory);
    if (sink->is_whole_host || lost + kept == 0)
        return true;
    g_autofree char *remedy = g_strdup_printf(
        "the samples are kept; the next run sends them, and so does `anneal import %s/*.batch`", directory);
    return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, kept ? remedy : NULL, "%s", cause);
}

bool sink_finish(Sink *sink, GError **error)
{
    drain(sink);
    if (sink->spool)
        return report_unsent(sink, error);
    if (!sink->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&sink->error));
    return false;
}

void sink_free(Sink *sink)
{
    if (!sink)
        return;
    drain(sink);
    http_client_free(sink->client);
    /* A directory that we chose goes again if it is empty. */
    if (sink->spool && !sink->spool_was_given)
        rmdir(spool_directory(sink->spool));
    spool_free(sink->spool);
    g_clear_pointer(&sink->unwritten, g_async_queue_unref);
    g_clear_error(&sink->error);
    if (sink->file)
        fclose(sink->file);
    g_free(sink->path);
    g_free(sink);
}
