/* One reason to sample: the command line, or a job from the server. Orders that overlap share their samples. */
#pragma once

#include "sampler/settings.h"

typedef struct {
    uint64_t job; /* 0 for the command line's */
    unsigned frequency;
    bool stacks, branches, off_cpu;
    uint32_t runtimes;     /* as in wire/runtimes.h */
    bool chooses_runtimes; /* it is a job that names its own */
    GPtrArray *counters;   /* names */
    json_t *selector;      /* an object that may have services and labels, as a job in wire/heartbeat.h; or NULL */

    /* The recorder fills in these. It clears what this host turns out to lack from the fields above. */
    uint64_t samples;
    gint64 began_at;     /* monotonic */
    GPtrArray *problems; /* text */
} Order;

Order *order_from_settings(const Settings *settings);
/* Holds the job to the host's limits on frequency and events. */
Order *order_from_job(json_t *job, const Settings *settings);
void order_free(Order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Order, order_free)

bool order_selects(const Order *order, const char *service, GHashTable *labels);
/* Whether nothing is left of it. */
bool order_is_empty(const Order *order);
void order_add_problem(Order *order, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Empties it, for that reason. */
void order_give_up(Order *order, const char *reason);
/* A new JSON array. */
json_t *order_problems(const Order *order);
