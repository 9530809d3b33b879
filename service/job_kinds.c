#include "service/job_kinds.h"

#include <string.h>

#include "base/log.h"
#include "service/fetch.h"
#include "service/gains/gains.h"
#include "service/history/cache.h"
#include "service/history/expiry.h"
#include "service/history/roll_up.h"
#include "service/hosts/hosts.h"
#include "service/indexing.h"
#include "service/publish.h"
#include "service/state.h"
#include "service/upload.h"
#include "storage/garbage.h"
#include "storage/index_requests.h"
#include "storage/upstreams.h"

enum { HOUR_S = 3600, UPLOAD_LIFE_S = 6 * HOUR_S };

static bool sweep(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    blobs_expire(service->blobs, UPLOADS_FOLDER, UPLOAD_LIFE_S);
    blobs_expire(service->blobs, CACHE_FOLDER, CACHE_LIFE_S);
    return upstreams_expire_misses(service->db, error) && fetch_wanted(service, error) && hosts_sweep(service, error) &&
           blobs_tidy(service->blobs, error);
}

static bool find_garbage(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    return garbage_find(service->db, service->blobs, &service->stopping, error);
}

static bool remove_garbage(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    int64_t removed;
    bool is_done = garbage_remove(service->db, service->blobs, &service->stopping, &removed, error);
    if (removed)
        log_message("blobs removed because nothing refers to them: %" G_GINT64_FORMAT, removed);
    return is_done;
}

const JobKind job_kinds[] = {
    {JOB_REFRESH, JOBS_MAIN_QUEUE, publish_refresh, 0},
    {JOB_ROLL_UP_SERVICE, JOBS_MAIN_QUEUE, roll_up_service, 0},
    {JOB_ROLL_UP_HOSTS, JOBS_HOSTS_QUEUE, roll_up_hosts, 0},
    {JOB_EXPIRE, JOBS_CHORES_QUEUE, expiry_run, EXPIRY_PERIOD_S},
    {JOB_INDEX, JOBS_INDEX_QUEUE, indexing_run_job, 0},
    {"find-garbage", JOBS_CHORES_QUEUE, find_garbage, 12 * HOUR_S},
    {"remove-garbage", JOBS_CHORES_QUEUE, remove_garbage, HOUR_S},
    {JOB_SWEEP, JOBS_CHORES_QUEUE, sweep, HOUR_S},
    {JOB_GAINS, JOBS_CHORES_QUEUE, gains_refresh, 0},
    {JOB_SWEEP_WORK, JOBS_CHORES_QUEUE, gains_sweep, HOUR_S},
    {NULL, NULL, NULL, 0},
};

const JobKind *job_kind_find(const char *name)
{
    for (const JobKind *kind = job_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}
