#include "sampler/best_probe.h"

#include "base/log.h"

static const char *const descriptions[SOURCE_KINDS] = {
    [SOURCE_TIMER] = "plain timer samples",
    [SOURCE_LOOKAHEAD] = "look-ahead traces",
    [SOURCE_HARDWARE] = "hardware branch records",
};

/* refusal is that of the next better source, or NULL. */
static void announce(const Settings *settings, const ProbeOptions *options, const GError *refusal)
{
    g_autofree char *rate = g_strdup_printf(" at %d Hz", settings->frequency);
    log_message("taking %s%s%s%s%s", options->stacks ? "stacks and " : "", descriptions[options->source],
                settings->dormant ? " as jobs ask" : rate, refusal ? "; " : "", refusal ? refusal->message : "");
}

Probe *best_probe_new(const Settings *settings, bool stacks, RecordListener *on_record, void *data, GError **error)
{
    bool whole_host = settings_whole_host(settings);
    ProbeOptions options = {.stacks = stacks,
                            .waits = whole_host || settings->off_cpu,
                            .counters = whole_host || settings->counters,
                            .whole_host = whole_host,
                            .cgroup = settings->cgroup,
                            .on_record = on_record,
                            .data = data};
    g_autoptr(GError) refusal = NULL;
    for (options.source = settings->best_source;; options.source--) {
        g_autoptr(GError) cause = NULL;
        Probe *probe = probe_new(&options, &cause);
        if (probe) {
            announce(settings, &options, refusal);
            return probe;
        }
        bool is_last = options.source == settings->worst_source;
        g_prefix_error(&cause, "no %s: ", is_last && refusal ? "samples" : descriptions[options.source]);
        if (is_last) {
            const char *remedy = error_remedy(cause) ? error_remedy(cause) : "leave out --branches";
            error_set(error, cause->code, remedy, "%s", cause->message);
            return NULL;
        }
        g_clear_error(&refusal);
        refusal = g_steal_pointer(&cause);
    }
}
