#include "service/job_kinds.h"

#include <string.h>

#include "service/debug_store.h"
#include "service/fetch.h"
#include "service/hosts/hosts.h"
#include "service/publish.h"
#include "service/stacks/hours.h"
#include "service/state.h"
#include "service/sum_cache.h"

enum { HOUR_S = 3600, UPLOAD_LIFE_S = 6 * HOUR_S, SUM_LIFE_S = (WINDOW_DAYS + 1) * HOURS_PER_DAY * HOUR_S };

static bool sweep(Service *service, const char *subject G_GNUC_UNUSED, GError **error)
{
    blobs_expire(service->blobs, DEBUG_STORE_UPLOADS_FOLDER, UPLOAD_LIFE_S);
    blobs_expire(service->blobs, SUM_CACHE_FOLDER, SUM_LIFE_S);
    blobs_expire(service->blobs, STACK_HOURS_FOLDER, STACK_HOURS_LIFE_S);
    return fetch_wanted(service, error) && hosts_sweep(service, error) && blobs_tidy(service->blobs, error);
}

const JobKind job_kinds[] = {
    {JOB_REFRESH, JOBS_MAIN_QUEUE, publish_refresh, 0},
    {JOB_SWEEP, JOBS_CHORES_QUEUE, sweep, HOUR_S},
    {NULL, NULL, NULL, 0},
};

const JobKind *job_kind_find(const char *name)
{
    for (const JobKind *kind = job_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}
