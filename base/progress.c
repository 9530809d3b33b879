#include "base/progress.h"

#include <stdbool.h>
#include <unistd.h>

#include "base/log.h"

enum { TERMINAL_INTERVAL_S = 1, LOG_INTERVAL_S = 30 };

struct Progress {
    char *what;
    int percent; /* negative if unknown */
    bool is_on_terminal;
    GAsyncQueue *stop;
    GThread *thread;
};

/* The one that has the terminal's line, or NULL. */
static Progress *shown;

static void show(Progress *progress, unsigned seconds)
{
    int percent = g_atomic_int_get(&progress->percent);
    g_autofree char *text = percent < 0 ? g_strdup_printf("%s (%u s)", progress->what, seconds)
                                        : g_strdup_printf("%s (%d%%, %u s)", progress->what, percent, seconds);
    if (progress->is_on_terminal)
        log_status(text);
    else
        log_message("%s", text);
}

static void *keep_showing(void *data)
{
    Progress *progress = data;
    const unsigned interval_s = progress->is_on_terminal ? TERMINAL_INTERVAL_S : LOG_INTERVAL_S;
    bool is_shown = false;
    for (unsigned seconds = interval_s;
         !g_async_queue_timeout_pop(progress->stop, (guint64)interval_s * G_USEC_PER_SEC); seconds += interval_s) {
        is_shown = is_shown || g_atomic_pointer_compare_and_exchange(&shown, NULL, progress);
        if (is_shown)
            show(progress, seconds);
    }
    if (is_shown) {
        log_status(NULL);
        g_atomic_pointer_set(&shown, NULL);
    }
    return NULL;
}

Progress *progress_begin(const char *format, ...)
{
    Progress *progress = g_new(Progress, 1);
    va_list args;
    va_start(args, format);
    *progress = (Progress){.what = g_strdup_vprintf(format, args),
                           .percent = -1,
                           .is_on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
                           .stop = g_async_queue_new()};
    va_end(args);
    progress->thread = g_thread_new("progress", keep_showing, progress);
    return progress;
}

void progress_advance(Progress *progress, uint64_t done, uint64_t total)
{
    if (progress && total)
        g_atomic_int_set(&progress->percent, (int)(100.0 * (double)MIN(done, total) / (double)total));
}

void progress_end(Progress *progress)
{
    g_async_queue_push(progress->stop, progress);
    g_thread_join(progress->thread);
    g_async_queue_unref(progress->stop);
    g_free(progress->what);
    g_free(progress);
}
