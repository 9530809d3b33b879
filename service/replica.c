#include "service/replica.h"

#include <string.h>

#include "base/log.h"
#include "base/spelling.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/installation.h"
#include "storage/jobs.h"

/* In the order of Duty's bits. */
static const char *const duty_names[] = {"ingest", "jobs", "queries", NULL};

static bool add_duty(const char *word, unsigned *duties, GError **error)
{
    for (size_t i = 0; duty_names[i]; i++) {
        if (g_ascii_strcasecmp(word, duty_names[i]) == 0) {
            *duties |= 1u << i;
            return true;
        }
    }
    g_autofree char *remedy = spelling_suggest(word, duty_names, "choose among ingest, jobs and queries");
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "a replica cannot be given '%s'", word);
}

bool replica_parse_duties(const char *text, unsigned *duties, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    for (char **word = words; *word; word++)
        if (!add_duty(g_strstrip(*word), duties, error))
            return false;
    return true;
}

bool replica_has_duty(const Service *service, Duty duty)
{
    return !service->config.duties || (service->config.duties & duty);
}

static bool check_current(const Service *service, GError **error)
{
    return !service->is_outdated ||
           error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "replace this replica with that release",
                      "a newer release of Anneal has changed the database's schema");
}

bool replica_check_duty(const Service *service, Duty duty, GError **error)
{
    if (!replica_has_duty(service, duty))
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "send this to another replica",
                          "this replica's --only leaves out %s", duty_names[g_bit_nth_lsf(duty, -1)]);
    return check_current(service, error);
}

bool replica_check_schema(Service *service, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!db_check_schema(service->db, &cause) && cause->code != ANNEAL_ERROR_CONFLICT) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause && !atomic_exchange(&service->is_outdated, true))
        log_message("refusing all work from now on: %s", cause->message);
    return check_current(service, error);
}

static bool check_ready(Service *service, GError **error)
{
    if (service->draining)
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "use another replica", "the server is stopping");
    /* Anyone may ask, so S3 is asked only now and then. */
    bool reached = true;
    RecentTicket ticket;
    if (!recent_get(service->probes, "blobs", &reached, sizeof reached, &ticket)) {
        if (!installation_reach(service->blobs, error))
            return false;
        recent_put(service->probes, "blobs", &reached, sizeof reached, ticket);
    }
    return replica_check_schema(service, error);
}

bool replica_is_ready(Service *service)
{
    g_autoptr(GError) cause = NULL;
    bool is_ready = check_ready(service, &cause);
    if (atomic_exchange(&service->was_unready, !is_ready) == is_ready)
        log_event(is_ready ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING, NULL, "%s%s",
                  is_ready ? "ready again" : "not ready: ", cause ? cause->message : "");
    return is_ready;
}

json_t *replica_report_queue(Service *service, GError **error)
{
    return jobs_report(service->db, error);
}

json_t *replica_retry_jobs(Service *service, GError **error)
{
    int64_t count;
    if (!jobs_retry(service->db, &count, error))
        return NULL;
    workers_wake(service);
    return json_pack("{s:I}", "retried", (json_int_t)count);
}
