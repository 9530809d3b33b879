#include "sampler/recorder.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/log.h"
#include "sampler/summary.h"
#include "sampler/window.h"

struct Recorder {
    const Settings *settings;
    Probe *probe;
    Window *window;
    Summary summary;
    uint64_t window_start_ns; /* since the Unix epoch */
    gint64 window_deadline;   /* monotonic */
};

static void forget_file(const FileKey *key, void *data)
{
    probe_forget_file(((Recorder *)data)->probe, key);
}

static void on_file(const FileRecord *record, void *data)
{
    CodeFile *file = code_file_open(record);
    /* The next process to run it gives us another chance. */
    if (code_file_was_missed(file))
        forget_file(&record->key, data);
    window_add_file(((Recorder *)data)->window, record->number, file);
}

static void on_sample(const SampleRecord *sample, void *data)
{
    Recorder *recorder = data;
    window_add_sample(recorder->window, sample);
    summary_add_sample(&recorder->summary, sample);
}

static Probe *best_probe(Recorder *recorder, GError **error)
{
    static const char *const descriptions[SOURCE_KINDS] = {
        [SOURCE_TIMER] = "plain timer samples",
        [SOURCE_LOOKAHEAD] = "look-ahead traces",
        [SOURCE_HARDWARE] = "hardware branch records",
    };
    const Settings *settings = recorder->settings;
    g_autoptr(GError) last = NULL;
    for (int source = settings->best_source;; source--) {
        g_autoptr(GError) cause = NULL;
        Probe *probe = probe_new(source, settings->frequency, (ProbeListener){on_file, on_sample, recorder}, &cause);
        if (probe) {
            log_message("taking %s at %d Hz%s%s", descriptions[source], settings->frequency, last ? "; " : "",
                        last ? last->message : "");
            return probe;
        }
        g_prefix_error(&cause,
                       "no %s: ", source == (int)settings->worst_source && last ? "samples" : descriptions[source]);
        if (source == (int)settings->worst_source) {
            const char *remedy = error_remedy(cause) ? error_remedy(cause) : "leave out --branches";
            error_set(error, cause->code, remedy, "%s", cause->message);
            return NULL;
        }
        g_clear_error(&last);
        last = g_steal_pointer(&cause);
    }
}

static void begin_window(Recorder *recorder)
{
    recorder->window_start_ns = g_get_real_time() * 1000;
    recorder->window_deadline = g_get_monotonic_time() + recorder->settings->interval_s * G_TIME_SPAN_SECOND;
}

Recorder *recorder_new(const Settings *settings, GError **error)
{
    g_autoptr(Recorder) recorder = g_new0(Recorder, 1);
    recorder->settings = settings;
    recorder->probe = best_probe(recorder, error);
    if (!recorder->probe)
        return NULL;
    recorder->window = window_new(probe_source(recorder->probe), 1000000000 / settings->frequency);
    begin_window(recorder);
    return g_steal_pointer(&recorder);
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;
    probe_free(recorder->probe);
    window_free(recorder->window);
    summary_clear(&recorder->summary);
    g_free(recorder);
}

Probe *recorder_probe(Recorder *recorder)
{
    return recorder->probe;
}

static void describe(const Recorder *recorder, Batch *batch)
{
    const Event *event = probe_event(recorder->probe);
    struct utsname host;
    uname(&host);
    batch_set_text(&batch->host, host.nodename);
    batch_set_text(&batch->arch, host.machine);
    batch_set_text(&batch->service, recorder->settings->service);
    batch_set_text(&batch->event, event->name);
    batch->period = event->attr.sample_period;
    batch->end_ns = g_get_real_time() * 1000;
    batch->start_ns = MIN(recorder->window_start_ns, batch->end_ns);
    for (char **label = recorder->settings->labels; label && *label; label++) {
        size_t key_length = strcspn(*label, "=");
        g_hash_table_insert(batch->labels, g_strndup(*label, key_length), g_strdup(*label + key_length + 1));
    }
}

static void end_window(Recorder *recorder, Sink *sink)
{
    g_autoptr(Batch) batch = window_end(recorder->window);
    uint64_t lost = probe_take_lost(recorder->probe);
    tally_add(batch->dropped, "the sampler fell behind", lost);
    batch->samples_taken += lost;
    describe(recorder, batch);
    summary_add_batch(&recorder->summary, batch);
    if (batch->samples_taken)
        sink_put(sink, batch);
    window_retire_files(recorder->window, forget_file, recorder);
    begin_window(recorder);
}

void recorder_poll(Recorder *recorder, Sink *sink)
{
    probe_read(recorder->probe);
    if (window_is_full(recorder->window) || g_get_monotonic_time() >= recorder->window_deadline)
        end_window(recorder, sink);
}

void recorder_finish(Recorder *recorder, Sink *sink)
{
    probe_stop(recorder->probe);
    probe_read(recorder->probe);
    end_window(recorder, sink);
    summary_print(&recorder->summary);
}
