#include "sampler/target.h"

#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"

static bool follow_pid(Probe *probe, pid_t pid, bool only_children, GError **error)
{
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "give the id of a running process, not of one of its threads",
                          "there is no process %d", pid);
    bool ok = probe_follow(probe, pidfd, only_children, error);
    close(pidfd);
    return ok;
}

bool target_start(Target *target, Probe *probe, char *const *command, const sigset_t *signal_mask,
                  const struct rlimit *file_limit, GError **error)
{
    /* Following ourselves leaves no moment in which the command runs unseen. */
    if (!follow_pid(probe, getpid(), true, error))
        return false;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, signal_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    struct rlimit own_limit;
    prlimit(0, RLIMIT_NOFILE, file_limit, &own_limit);
    int failure = posix_spawnp(&target->pid, command[0], NULL, &attributes, command, environ);
    setrlimit(RLIMIT_NOFILE, &own_limit);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "check its path and that it is executable",
                          "cannot run %s: %s", command[0], g_strerror(failure));
    target->pidfd = pidfd_open(target->pid, 0);
    target->is_child = true;
    return target->pidfd >= 0 ||
           error_fail(error, ANNEAL_ERROR_FAILED, NULL, "cannot watch %s: %s", command[0], g_strerror(errno));
}

/* Each thread lists the children that it started. */
void target_queue_children(GQueue *queue, pid_t pid)
{
    g_autofree char *threads_path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(threads_path, 0, NULL);
    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(threads_path, thread, "children", NULL);
        g_autofree char *text = NULL;
        if (!g_file_get_contents(path, &text, NULL, NULL))
            continue;
        long child;
        for (char *at = text; (child = strtol(at, &at, 10)) > 0;)
            g_queue_push_tail(queue, GINT_TO_POINTER(child));
    }
}

bool target_attach(Target *target, Probe *probe, pid_t pid, GError **error)
{
    *target = (Target){pid, pidfd_open(pid, 0), false};
    if (!follow_pid(probe, pid, false, error))
        return false;
    /* Parents come first, so a child that is born meanwhile is either listed or followed by the kernel. */
    g_auto(GQueue) queue = G_QUEUE_INIT;
    for (target_queue_children(&queue, pid); !g_queue_is_empty(&queue);) {
        pid_t child = GPOINTER_TO_INT(g_queue_pop_head(&queue));
        if (child != getpid() && follow_pid(probe, child, false, NULL))
            target_queue_children(&queue, child);
    }
    log_message("following process %d until it ends; interrupt to stop sooner", pid);
    return true;
}

char *target_name(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    return program ? g_path_get_basename(files_without_deleted_mark(program)) : g_strdup("");
}

int target_finish(Target *target)
{
    int status = 0;
    close(target->pidfd);
    if (target->is_child)
        waitpid(target->pid, &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
