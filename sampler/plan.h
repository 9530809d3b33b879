/* What the probe has to do to serve a set of orders, and each service's share of it. */
#pragma once

#include "sampler/order.h"
#include "sampler/probe.h"

typedef struct {
    GPtrArray *orders;            /* Order, borrowed */
    unsigned stack_hz, branch_hz; /* of the two clocks, before any throttle; 0 if stopped */
    bool times_waits;
    char *events[SLOTS]; /* the name of each slot's event; NULL for a counter's slot that is free */
} Plan;

/* These two start the events of a stopped probe, with every rate divided by throttle: first the counters, and then the
 * clocks and the timing of waits. What cannot be started is taken out of the orders, and added to their problems. */
Plan *plan_new(Probe *probe, GPtrArray *orders, unsigned throttle);
void plan_start(Plan *plan, Probe *probe, unsigned throttle);
void plan_free(Plan *plan);

/* What is wanted of a service; with a NULL name, of any. */
GroupPlan plan_for_service(const Plan *plan, const char *name, GHashTable *labels);
/* As GroupPlan.wants, for one order. */
uint32_t plan_wants(const Plan *plan, const Order *order);
