#include "service/workers.h"

#include <string.h>

#include "base/log.h"
#include "service/debug_store.h"
#include "service/fetch.h"
#include "service/hosts/hosts.h"
#include "service/ingest.h"
#include "service/publish.h"
#include "service/stacks/hours.h"
#include "service/state.h"
#include "service/sum_cache.h"

enum {
    WORKERS_PER_UPSTREAM = 2,
    MAX_MAIN_WORKERS = 8,
    SWEEP_INTERVAL_S = 3600,
    SCRATCH_LIFE_S = 6 * 3600,
    SUM_LIFE_S = (WINDOW_DAYS + 1) * HOURS_PER_DAY * 3600,
};

typedef struct {
    Service *service;
    const Upstream *upstream; /* NULL for the main queue */
    GMutex lock;
    Job *job; /* the one that it is running */
} Worker;

struct Workers {
    GPtrArray *workers, *threads;
    GMutex lock;
    GCond woken;
    uint64_t wakes;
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

/* Waits a second, unless the service stops. */
static void pause_a_second(Service *service)
{
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&service->workers->lock);
    while (!service->stopping && g_cond_wait_until(&service->workers->woken, &service->workers->lock, until))
        continue;
}

static bool sweep(Service *service, GError **error)
{
    blobs_expire(service->blobs, BLOBS_SCRATCH_FOLDER, SCRATCH_LIFE_S);
    blobs_expire(service->blobs, DEBUG_STORE_UPLOADS_FOLDER, SCRATCH_LIFE_S);
    blobs_expire(service->blobs, SUM_CACHE_FOLDER, SUM_LIFE_S);
    blobs_expire(service->blobs, STACK_HOURS_FOLDER, STACK_HOURS_LIFE_S);
    return fetch_wanted(service, error) && hosts_sweep(service, error) &&
           jobs_enqueue(service->db, JOBS_MAIN_QUEUE, JOB_SWEEP, "", SWEEP_INTERVAL_S, error);
}

static bool run_job(const Worker *worker, const Job *job, GError **error)
{
    if (worker->upstream)
        return fetch_run_job(worker->service, worker->upstream, job, error);
    if (strcmp(job->kind, JOB_REFRESH) == 0)
        return publish_refresh(worker->service, job->subject, error);
    if (strcmp(job->kind, JOB_SWEEP) == 0)
        return sweep(worker->service, error);
    return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "this release has no such kind of job");
}

static void set_job(Worker *worker, Job *job)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&worker->lock);
    worker->job = job;
}

/* Returns whether there was a job. If the database fails, the lease runs out and the job is run again. */
static bool work_once(Worker *worker)
{
    Db *db = worker->service->db;
    g_autoptr(Job) job = NULL;
    g_autoptr(GError) error = NULL;
    if (!jobs_claim(db, worker->upstream ? worker->upstream->name : JOBS_MAIN_QUEUE, &job, NULL) || !job)
        return false;
    set_job(worker, job);
    g_autofree char *failure = run_job(worker, job, &error) ? NULL : log_printable(error->message);
    set_job(worker, NULL);
    if (failure && !worker->service->stopping)
        log_message("%s %s failed, and will be tried again: %s", job->kind, job->subject, failure);
    jobs_finish(db, job, failure, NULL);
    return true;
}

static void *work(void *data)
{
    Worker *worker = data;
    for (uint64_t seen = 0; !worker->service->stopping;)
        if (!work_once(worker))
            rest(worker->service->workers, &seen);
    return NULL;
}

static void *keep_leases(void *data)
{
    Service *service = data;
    for (; !service->stopping; pause_a_second(service)) {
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
        bool is_failing = !ingest_catch_up(service, &error);
        if (is_failing && !was_failing)
            error_report(error);
        was_failing = is_failing;
    }
    return NULL;
}

static void add_workers(Service *service, const Upstream *upstream, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        g_ptr_array_add(service->workers->workers,
                        g_memdup2(&(Worker){.service = service, .upstream = upstream}, sizeof(Worker)));
}

bool workers_start(Service *service, GError **error)
{
    if (!jobs_enqueue(service->db, JOBS_MAIN_QUEUE, JOB_SWEEP, "", 0, error))
        return false;
    Workers *workers = service->workers = g_new0(Workers, 1);
    workers->workers = g_ptr_array_new_with_free_func(g_free);
    workers->threads = g_ptr_array_new();
    add_workers(service, NULL, CLAMP(g_get_num_processors(), 2, MAX_MAIN_WORKERS));
    for (guint i = 0; i < service->config.upstreams->len; i++)
        add_workers(service, service->config.upstreams->pdata[i], WORKERS_PER_UPSTREAM);

    for (guint i = 0; i < workers->workers->len; i++)
        g_ptr_array_add(workers->threads, g_thread_new("worker", work, workers->workers->pdata[i]));
    g_ptr_array_add(workers->threads, g_thread_new("leases", keep_leases, service));
    g_ptr_array_add(workers->threads, g_thread_new("accounts", keep_accounts, service));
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
