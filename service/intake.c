#include "service/intake.h"

#include "base/log.h"
#include "service/history/expiry.h"
#include "service/state.h"

enum {
    MAX_ADMITTED_PER_CORE = 128,
    MAX_COMMITTING = 8,
    /* Merging is behind once this many batches have waited this long for their first roll-up. */
    OVERDUE_BATCHES = 1000,
    OVERDUE_S = 120,
};

static const struct {
    const char *cause, *remedy;
} overloads[] = {
    [OVERLOAD_BACKLOG] = {"merging has fallen behind", "try again; if it lasts, add servers that run jobs"},
    [OVERLOAD_DISK] = {"the disk budget is used up", "try again; if it lasts, raise the server's --disk-budget"},
};

bool intake_admit(Intake *intake, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    if (intake->overload)
        return error_fail(error, ANNEAL_ERROR_BUSY, overloads[intake->overload].remedy,
                          "the server takes no batches while %s", overloads[intake->overload].cause);
    if (intake->admitted >= MAX_ADMITTED_PER_CORE * g_get_num_processors())
        return error_fail(error, ANNEAL_ERROR_BUSY, "try again; if it lasts, add servers that ingest",
                          "the server is busy with %u other batches", intake->admitted);
    intake->admitted++;
    return true;
}

void intake_leave(Intake *intake)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    intake->admitted--;
}

void intake_await_turn(Intake *intake, Turn turn)
{
    unsigned most = turn == TURN_DECODING ? g_get_num_processors() : MAX_COMMITTING;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    while (intake->turns[turn] >= most)
        g_cond_wait(&intake->turn_ended[turn], &intake->lock);
    intake->turns[turn]++;
}

void intake_end_turn(Intake *intake, Turn turn)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    intake->turns[turn]--;
    g_cond_signal(&intake->turn_ended[turn]);
}

bool intake_watch_load(Service *service, GError **error)
{
    int64_t overdue, bytes;
    if (!batches_overdue(service->db, OVERDUE_S, OVERDUE_BATCHES, &overdue, error) ||
        !retention_space_used(service->db, &bytes, error))
        return false;
    Overload overload = bytes >= expiry_budget_bytes(service) ? OVERLOAD_DISK
                        : overdue >= OVERDUE_BATCHES          ? OVERLOAD_BACKLOG
                                                              : OVERLOAD_NONE;
    Intake *intake = &service->intake;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    if (overload && overload != intake->overload)
        log_message("refusing batches while %s", overloads[overload].cause);
    else if (!overload && intake->overload)
        log_message("taking batches again");
    intake->overload = overload;
    return true;
}
