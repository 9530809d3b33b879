/* Figures about this process, in Prometheus's text format. Any file defines its own, and any thread updates them:
 *
 *     METRIC(batches_total, METRIC_COUNTER, "Batches stored", "source")
 *     metric_add(&batches_total, 1, "hardware");
 *
 * That is served as anneal_batches_total{source="hardware"}. An update gives one value for each label of the
 * definition, so labels must have few values: never a host or a build-id. */
#pragma once

#include <glib.h>

enum { METRIC_MAX_SERIES = 1000 }; /* of one metric; further ones are not kept */

typedef enum {
    METRIC_COUNTER,  /* its name ends in _total */
    METRIC_GAUGE,    /* one that must be looked up is set in service/gauges.c, at each scrape */
    METRIC_DURATION, /* a histogram from 1 ms to a minute; its name ends in _seconds */
} MetricKind;

typedef struct {
    const char *name;
    MetricKind kind;
    const char *help;
    const char *const *labels;
    GMutex lock;
    GHashTable *series;
} Metric;

/* After the kind come the help text and the names of any labels. */
#define METRIC(id, of_kind, ...)                                                                                       \
    static Metric id;                                                                                                  \
    __attribute__((constructor)) static void id##_define(void)                                                         \
    {                                                                                                                  \
        static const char *const texts[] = {__VA_ARGS__, NULL};                                                        \
        metric_define(&(id), "anneal_" #id, of_kind, texts[0], texts + 1);                                             \
    }
void metric_define(Metric *metric, const char *name, MetricKind kind, const char *help, const char *const *labels);

/* Adds to a counter or a gauge, or counts one duration in seconds. */
void metric_add(Metric *metric, double value, ...);
/* For a gauge. */
void metric_set(Metric *metric, double value, ...);
/* Sets a gauge to 0 for all the labels that it has had. */
void metric_zero(Metric *metric);

GBytes *metrics_write(void);
