#include "base/metrics.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static const double bounds_s[] = {0.001, 0.005, 0.02, 0.05, 0.1, 0.25, 1, 2.5, 10, 60, INFINITY};

typedef struct {
    double value;
    uint64_t counts[G_N_ELEMENTS(bounds_s)]; /* of the durations up to each bound */
} Series;

/* Complete before main runs. */
static GSList *all_metrics;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Metric *)a)->name, ((const Metric *)b)->name);
}

void metric_define(Metric *metric, const char *name, MetricKind kind, const char *help, const char *const *labels)
{
    *metric = (Metric){name, kind, help, labels, .series = g_hash_table_new(g_str_hash, g_str_equal)};
    all_metrics = g_slist_insert_sorted(all_metrics, metric, compare_names);
    if (!labels[0])
        g_hash_table_insert(metric->series, g_strdup(""), g_new0(Series, 1));
}

static void append_label(GString *labels, const char *name, const char *value)
{
    g_autofree char *repaired = g_utf8_validate(value, -1, NULL) ? NULL : g_utf8_make_valid(value, -1);
    g_string_append(g_string_append(g_string_append(labels, labels->len ? "," : ""), name), "=\"");
    for (const char *at = repaired ? repaired : value; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(labels, '"');
}

static void update(Metric *metric, double value, bool replaces, va_list values)
{
    g_autoptr(GString) labels = g_string_sized_new(120);
    for (const char *const *name = metric->labels; *name; name++)
        append_label(labels, *name, va_arg(values, const char *));

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metric->lock);
    Series *series = g_hash_table_lookup(metric->series, labels->str);
    if (!series) {
        if (g_hash_table_size(metric->series) == METRIC_MAX_SERIES)
            return;
        series = g_new0(Series, 1);
        g_hash_table_insert(metric->series, g_strdup(labels->str), series);
    }
    series->value = replaces ? value : series->value + value;
    for (size_t i = 0; metric->kind == METRIC_DURATION && i < G_N_ELEMENTS(bounds_s); i++)
        series->counts[i] += value <= bounds_s[i];
}

void metric_add(Metric *metric, double value, ...)
{
    va_list values;
    va_start(values, value);
    update(metric, value, false, values);
    va_end(values);
}

void metric_set(Metric *metric, double value, ...)
{
    va_list values;
    va_start(values, value);
    update(metric, value, true, values);
    va_end(values);
}

void metric_zero(Metric *metric)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metric->lock);
    GHashTableIter iter;
    void *series;
    for (g_hash_table_iter_init(&iter, metric->series); g_hash_table_iter_next(&iter, NULL, &series);)
        ((Series *)series)->value = 0;
}

static void write_sample(GString *out, const Metric *metric, const char *suffix, const char *labels, double value)
{
    g_string_append_printf(out, "%s%s%s%s%s %.15g\n", metric->name, suffix, *labels ? "{" : "", labels,
                           *labels ? "}" : "", value);
}

static void write_histogram(GString *out, const Metric *metric, const char *labels, const Series *series)
{
    for (size_t i = 0; i < G_N_ELEMENTS(bounds_s); i++) {
        g_autofree char *bound = isinf(bounds_s[i]) ? g_strdup("+Inf") : g_strdup_printf("%g", bounds_s[i]);
        g_autoptr(GString) with_bound = g_string_new(labels);
        append_label(with_bound, "le", bound);
        write_sample(out, metric, "_bucket", with_bound->str, (double)series->counts[i]);
    }
    write_sample(out, metric, "_sum", labels, series->value);
    write_sample(out, metric, "_count", labels, (double)series->counts[G_N_ELEMENTS(bounds_s) - 1]);
}

static void write_metric(void *data, void *out)
{
    static const char *const types[] = {"counter", "gauge", "histogram"};
    Metric *metric = data;
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                           types[metric->kind]);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&metric->lock);
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(metric->series), (GCompareFunc)strcmp);
    for (const GList *key = keys; key; key = key->next) {
        const Series *series = g_hash_table_lookup(metric->series, key->data);
        if (metric->kind == METRIC_DURATION)
            write_histogram(out, metric, key->data, series);
        else
            write_sample(out, metric, "", key->data, series->value);
    }
}

GBytes *metrics_write(void)
{
    GString *out = g_string_new(NULL);
    g_slist_foreach(all_metrics, write_metric, out);
    return g_string_free_to_bytes(out);
}
