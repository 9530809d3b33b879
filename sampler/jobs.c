#include "sampler/jobs.h"

#include <inttypes.h>

#include "base/log.h"

enum { MAX_RUNNING = 16, MAX_KNOWN = 256 };

typedef enum { JOB_NEW, JOB_RUNNING, JOB_STOPPING, JOB_SENDING, JOB_ENDED } JobStage;

typedef struct {
    Order *order;
    JobStage stage;
    const char *outcome;
    int64_t seconds;
    gint64 start, end;   /* monotonic; end is 0 while it runs */
    uint64_t next_batch; /* its own are all before this number in the spool */
    bool end_was_reported;
} Job;

struct Jobs {
    const Settings *settings;
    GPtrArray *all; /* Job */
    bool has_news;
};

static void job_free(gpointer job)
{
    order_free(((Job *)job)->order);
    g_free(job);
}

Jobs *jobs_new(const Settings *settings)
{
    Jobs *jobs = g_new0(Jobs, 1);
    jobs->settings = settings;
    jobs->all = g_ptr_array_new_with_free_func(job_free);
    return jobs;
}

void jobs_free(Jobs *jobs)
{
    if (!jobs)
        return;
    g_ptr_array_unref(jobs->all);
    g_free(jobs);
}

static unsigned count_until(const Jobs *jobs, JobStage last)
{
    unsigned count = 0;
    for (guint i = 0; i < jobs->all->len; i++)
        count += ((const Job *)jobs->all->pdata[i])->stage <= last;
    return count;
}

static void stop(Job *job, const char *outcome)
{
    job->stage = JOB_STOPPING;
    job->outcome = outcome;
    job->end = g_get_monotonic_time();
    log_message("job %" PRIu64 ": %s", job->order->job, outcome);
}

static void add(Jobs *jobs, json_t *listed)
{
    Job *job = g_new0(Job, 1);
    job->order = order_from_job(listed, jobs->settings);
    job->start = g_get_monotonic_time();
    job->seconds = CLAMP(json_int(listed, "seconds"), 1, jobs->settings->max_seconds);
    if (job->seconds < json_int(listed, "seconds"))
        order_add_problem(job->order, "this host allows at most %d seconds (--max-seconds)",
                          jobs->settings->max_seconds);
    if (count_until(jobs, JOB_RUNNING) == MAX_RUNNING) {
        order_add_problem(job->order, "this host is running %d jobs already", MAX_RUNNING);
        stop(job, "failed");
    }
    g_ptr_array_add(jobs->all, job);
}

static gboolean has_id(gconstpointer job, gconstpointer id)
{
    return ((const Job *)job)->order->job == *(const uint64_t *)id;
}

static bool is_listed(const Job *job, const json_t *listed)
{
    JSON_FOR_EACH (entry, listed) {
        if ((uint64_t)json_int(entry, "id") == job->order->job)
            return true;
    }
    return false;
}

bool jobs_hear(Jobs *jobs, const json_t *listed)
{
    bool changed = false;
    for (guint i = jobs->all->len; i-- > 0;) {
        Job *job = jobs->all->pdata[i];
        if (job->stage == JOB_RUNNING && !is_listed(job, listed)) {
            stop(job, "cancelled");
            changed = true;
        } else if (job->end_was_reported && !is_listed(job, listed)) {
            g_ptr_array_remove_index(jobs->all, i);
        }
    }
    JSON_FOR_EACH (entry, listed) {
        int64_t id = json_int(entry, "id");
        if (id > 0 && jobs->all->len < MAX_KNOWN && !g_ptr_array_find_with_equal_func(jobs->all, &id, has_id, NULL)) {
            add(jobs, entry);
            changed = true;
        }
    }
    return changed;
}

bool jobs_expire(Jobs *jobs)
{
    bool changed = false;
    for (guint i = 0; i < jobs->all->len; i++) {
        Job *job = jobs->all->pdata[i];
        if (job->stage == JOB_RUNNING && g_get_monotonic_time() >= job->start + job->seconds * G_TIME_SPAN_SECOND) {
            stop(job, "done");
            changed = true;
        }
    }
    return changed;
}

void jobs_add_orders(const Jobs *jobs, GPtrArray *orders)
{
    for (guint i = 0; i < jobs->all->len; i++) {
        const Job *job = jobs->all->pdata[i];
        if (job->stage <= JOB_RUNNING)
            g_ptr_array_add(orders, job->order);
    }
}

bool jobs_settle(Jobs *jobs, SpoolState spool)
{
    bool changed = false;
    for (guint i = 0; i < jobs->all->len; i++) {
        Job *job = jobs->all->pdata[i];
        if (job->stage == JOB_STOPPING) {
            job->stage = JOB_SENDING;
            job->next_batch = spool.next;
        } else if (job->stage <= JOB_RUNNING && order_is_empty(job->order)) {
            stop(job, "failed");
            changed = true;
        } else if (job->stage == JOB_NEW) {
            job->stage = JOB_RUNNING;
            job->start = job->order->began_at;
            jobs->has_news = true;
            log_message("job %" PRIu64 " runs for %" PRId64 " s at %u Hz", job->order->job, job->seconds,
                        job->order->frequency);
        }
    }
    return changed;
}

bool jobs_are_active(const Jobs *jobs)
{
    return count_until(jobs, JOB_SENDING) > 0;
}

bool jobs_have_news(Jobs *jobs, SpoolState spool)
{
    for (guint i = 0; i < jobs->all->len; i++) {
        Job *job = jobs->all->pdata[i];
        if (job->stage == JOB_SENDING && spool.oldest >= job->next_batch) {
            job->stage = JOB_ENDED;
            jobs->has_news = true;
        }
    }
    return jobs->has_news;
}

json_t *jobs_report(Jobs *jobs)
{
    json_t *report = json_array();
    for (guint i = 0; i < jobs->all->len; i++) {
        Job *job = jobs->all->pdata[i];
        json_int_t elapsed = ((job->end ? job->end : g_get_monotonic_time()) - job->start) / G_TIME_SPAN_SECOND;
        json_array_append_new(report, json_pack("{sI ss sI sI si sI so}", "id", (json_int_t)job->order->job, "state",
                                                job->stage == JOB_ENDED ? job->outcome : "running", "elapsed", elapsed,
                                                "seconds", (json_int_t)job->seconds, "frequency",
                                                (int)job->order->frequency, "samples", (json_int_t)job->order->samples,
                                                "problems", order_problems(job->order)));
        job->end_was_reported = job->stage == JOB_ENDED;
    }
    jobs->has_news = false;
    return report;
}
