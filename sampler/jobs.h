/* The server's jobs on this host, from when they are first heard of until their end has been reported. */
#pragma once

#include "sampler/order.h"
#include "sampler/spool.h"

typedef struct Jobs Jobs;

/* Borrows settings. */
Jobs *jobs_new(const Settings *settings);
void jobs_free(Jobs *jobs);

/* Takes the jobs of a heartbeat's reply. This and jobs_expire return whether the set of orders has changed. If so,
 * the recorder must be given the new ones, and then jobs_settle be called. */
bool jobs_hear(Jobs *jobs, const json_t *listed);
bool jobs_expire(Jobs *jobs);
/* Appends the orders of those that are running. */
void jobs_add_orders(const Jobs *jobs, GPtrArray *orders);
/* Starts the clocks of the new jobs, and notes how far the spool must empty for those that have stopped. Returns
 * whether the orders have changed again, because one turned out to be impossible. */
bool jobs_settle(Jobs *jobs, SpoolState spool);

/* Whether any is running, or waiting for its batches to be acknowledged. */
bool jobs_are_active(const Jobs *jobs);
/* Whether any has changed state since the last report. */
bool jobs_have_news(Jobs *jobs, SpoolState spool);
/* The jobs of a heartbeat's request. */
json_t *jobs_report(Jobs *jobs);
