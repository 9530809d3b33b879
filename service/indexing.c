#include "service/indexing.h"

#include <string.h>

#include "base/http_error.h"
#include "service/state.h"
#include "service/upload.h"
#include "service/workers.h"
#include "storage/index_requests.h"

enum { FIRST_POLL_US = 2000, LAST_POLL_US = 200000, UNATTENDED_US = 10 * G_USEC_PER_SEC };

static json_t *await_outcome(Service *service, int64_t id, GError **error)
{
    int64_t attended_at = g_get_monotonic_time();
    for (gulong pause = FIRST_POLL_US; !service->stopping; pause = MIN(pause + pause / 8, LAST_POLL_US)) {
        g_usleep(pause);
        g_autoptr(json_t) progress = index_requests_progress(service->db, id, error);
        if (!progress)
            return NULL;
        if (json_is_object(json_object_get(progress, "outcome")))
            return json_incref(json_object_get(progress, "outcome"));
        if (json_flag(progress, "is_attended"))
            attended_at = g_get_monotonic_time();
        if (g_get_monotonic_time() - attended_at > UNATTENDED_US) {
            error_set(error, ANNEAL_ERROR_UNAVAILABLE, "start a replica whose --only includes jobs, and try again",
                      "no replica is running jobs, so the files cannot be indexed");
            return NULL;
        }
    }
    error_set(error, ANNEAL_ERROR_UNAVAILABLE, "try again", "the server is stopping");
    return NULL;
}

bool indexing_await(Service *service, const char *build_id, int owner, const json_t *files, bool *stored,
                    GError **error)
{
    int64_t id;
    if (!uploads_check(files, error) || !index_requests_add(service->db, build_id, owner, files, &id, error))
        return false;
    workers_wake(service);
    g_autoptr(json_t) outcome = await_outcome(service, id, error);
    index_requests_remove(service->db, id, NULL);
    *stored = json_flag(outcome, "stored");
    const char *failure = json_text(outcome, "error");
    if (failure) {
        g_autoptr(GBytes) text = g_bytes_new(failure, strlen(failure));
        http_error_decode("the replica that ran the job", 0, text, error);
    }
    return outcome && !failure;
}

/* A failure is the asker's to hear, so only the loss of the worker makes the job run again. */
bool indexing_run_job(Service *service, const char *subject, GError **error)
{
    g_autoptr(json_t) request = index_requests_get(service->db, subject, error);
    const json_t *files = json_object_get(request, "files");
    if (!files)
        return request != NULL;
    bool stored = false;
    g_autoptr(GError) cause = NULL;
    uploads_adopt(service, json_text(request, "build_id"), (int)json_int(request, "owner"), files, &stored, &cause);
    /* The signal that stops a server may have reached its indexer too. */
    if (cause && service->draining) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autofree char *failure = cause ? http_error_encode(cause) : NULL;
    g_autoptr(json_t) outcome = json_pack("{s:b, s:s*}", "stored", stored, "error", failure);
    /* The uploads go only after the answer, so a repeated job still finds them. */
    if (!index_requests_answer(service->db, subject, outcome, error))
        return false;
    uploads_remove(service, files);
    return true;
}
