#include "service/workers.h"

#include <string.h>

#include "base/log.h"
#include "service/background.h"
#include "service/fetch.h"
#include "service/ingest.h"
#include "service/job_kinds.h"
#include "service/replica.h"
#include "service/state.h"

enum { WORKERS_PER_UPSTREAM = 2, MAX_MAIN_WORKERS = 8, CHORE_WORKERS = 2 };

typedef struct {
    Service *service;
    const char *queue;
    const Upstream *upstream; /* if the queue is one's */
    GMutex lock;
    Job *job; /* the one that it is running */
} Worker;

struct Workers {
    GPtrArray *workers, *threads;
    GMutex lock;
    GCond woken;
    uint64_t wakes;
    atomic_uint working; /* workers that have not ended */
};

void workers_wake(Service *service)
{
    Workers *workers = service->workers;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workers->lock);
    workers->wakes++;
    g_cond_broadcast(&workers->woken);
}

/* Waits a second, or until a wake that *seen has not counted. */
static void rest(Workers *workers, uint64_t *seen)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workers->lock);
    if (workers->wakes == *seen)
        g_cond_wait_until(&workers->woken, &workers->lock, g_get_monotonic_time() + G_USEC_PER_SEC);
    *seen = workers->wakes;
}

/* Waits a second, unless the service stops and its last worker ends. */
static void pause_a_second(Service *service)
{
    Workers *workers = service->workers;
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&workers->lock);
    while ((!service->stopping || workers->working) && g_cond_wait_until(&workers->woken, &workers->lock, until))
        continue;
}

static bool run_job(const Worker *worker, const JobKind *kind, const Job *job, GError **error)
{
    if (worker->upstream)
        return fetch_run_job(worker->service, worker->upstream, job, error);
    return kind ? kind->run(worker->service, job->subject, error)
                : error_fail(error, ANNEAL_ERROR_FAILED, NULL, "this release has no such kind of job");
}

static void set_job(Worker *worker, Job *job)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    worker->job = job;
}

/* Returns whether there was a job. If the database fails, the lease runs out and the job is run again. */
static bool work_once(Worker *worker)
{
    Service *service = worker->service;
    g_autoptr(Job) job = NULL;
    g_autoptr(GError) error = NULL;
    if (service->is_outdated || !jobs_claim(service->db, worker->queue, &job, NULL) || !job)
        return false;
    const JobKind *kind = job_kind_find(job->kind);
    set_job(worker, job);
    bool is_done = run_job(worker, kind, job, &error);
    set_job(worker, NULL);
    if (is_done) {
        jobs_finish(service->db, job, kind ? kind->period_s : 0, NULL);
    } else if (service->stopping) {
        jobs_release(service->db, job, NULL);
    } else {
        g_autofree char *failure = log_printable(error->message);
        log_message("%s %s failed, and will be tried again: %s", job->kind, job->subject, failure);
        jobs_fail(service->db, job, failure, NULL);
    }
    return true;
}

static void *work(void *data)
{
    Worker *worker = data;
    Workers *workers = worker->service->workers;
    if (!worker->upstream && strcmp(worker->queue, JOBS_INDEX_QUEUE) != 0)
        background_enter(strcmp(worker->queue, JOBS_HOSTS_QUEUE) == 0 ? BACKGROUND_LAST : BACKGROUND_NEXT);
    for (uint64_t seen = 0; !worker->service->stopping;)
        if (!work_once(worker))
            rest(workers, &seen);
    workers->working--;
    workers_wake(worker->service);
    return NULL;
}

/* Also watches for a newer schema, and for a clock that was set back. */
static void *keep_leases(void *data)
{
    Service *service = data;
    for (; !service->stopping || service->workers->working; pause_a_second(service)) {
        if (replica_check_schema(service, NULL) && replica_has_duty(service, DUTY_JOBS))
            jobs_follow_clock(service->db, NULL);
        for (guint i = 0; i < service->workers->workers->len; i++) {
            Worker *worker = service->workers->workers->pdata[i];
            g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
            if (worker->job)
                jobs_renew(service->db, worker->job, NULL);
        }
    }
    return NULL;
}

static void *keep_accounts(void *data)
{
    Service *service = data;
    bool was_failing = false;
    for (; !service->stopping; pause_a_second(service)) {
        g_autoptr(GError) error = NULL;
        bool is_failing =
            !service->is_outdated && !(ingest_catch_up(service, &error) && intake_watch_load(service, &error));
        if (is_failing && !was_failing)
            error_report(error);
        was_failing = is_failing;
    }
    return NULL;
}

static void add_workers(Service *service, const char *queue, const Upstream *upstream, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(service->workers->workers,
                        g_memdup2(&(Worker){.service = service, .queue = queue, .upstream = upstream}, sizeof(Worker)));
}

static void start_jobs(Service *service)
{
    Workers *workers = service->workers;
    add_workers(service, JOBS_MAIN_QUEUE, NULL, CLAMP(g_get_num_processors(), 2, MAX_MAIN_WORKERS));
    add_workers(service, JOBS_HOSTS_QUEUE, NULL, MIN(g_get_num_processors(), MAX_MAIN_WORKERS));
    add_workers(service, JOBS_INDEX_QUEUE, NULL, INDEXERS_AT_ONCE);
    add_workers(service, JOBS_CHORES_QUEUE, NULL, CHORE_WORKERS);
    for (guint i = 0; i < service->config.upstreams->len; i++) {
        const Upstream *upstream = service->config.upstreams->pdata[i];
        add_workers(service, upstream->name, upstream, WORKERS_PER_UPSTREAM);
    }
    workers->working = workers->workers->len;
    for (guint i = 0; i < workers->workers->len; i++)
        g_ptr_array_add(workers->threads, g_thread_new("worker", work, workers->workers->pdata[i]));
}

static bool schedule_jobs(Service *service, GError **error)
{
    for (const JobKind *kind = job_kinds; kind->name; kind++)
        if (kind->period_s && !jobs_ensure(service->db, kind->queue, kind->name, error))
            return false;
    /* An upstream may be new, and have what is wanted. */
    return !service->config.upstreams->len || jobs_enqueue(service->db, JOBS_CHORES_QUEUE, JOB_SWEEP, "", 0, error);
}

bool workers_start(Service *service, GError **error)
{
    if (!schedule_jobs(service, error))
        return false;
    Workers *workers = service->workers = g_new0(Workers, 1);
    workers->workers = g_ptr_array_new_with_free_func(g_free);
    workers->threads = g_ptr_array_new();
    if (replica_has_duty(service, DUTY_JOBS))
        start_jobs(service);
    if (replica_has_duty(service, DUTY_JOBS) || replica_has_duty(service, DUTY_INGEST))
        g_ptr_array_add(workers->threads, g_thread_new("accounts", keep_accounts, service));
    g_ptr_array_add(workers->threads, g_thread_new("leases", keep_leases, service));
    return true;
}

void workers_stop(Service *service)
{
    Workers *workers = service->workers;
    if (!workers)
        return;
    workers_wake(service);
    for (guint i = 0; i < workers->threads->len; i++)
        g_thread_join(workers->threads->pdata[i]);
    g_ptr_array_unref(workers->threads);
    g_ptr_array_unref(workers->workers);
    g_clear_pointer(&service->workers, g_free);
}
