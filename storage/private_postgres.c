/* PostgreSQL and libpq see the directory as /proc/self/fd/N. That path is short enough for a socket, and works for
 * an account that may not traverse the real one.
 *
 * Every PostgreSQL process inherits a descriptor that holds flock() on the directory. Whoever gets that lock
 * therefore knows that none is left, and that the pid files are stale. */
#include "storage/private_postgres.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"

#define CHILD_FD 9
#define CHILD_DIRECTORY "/proc/self/fd/" G_STRINGIFY(CHILD_FD)

enum { POLL_US = 10000, LOCK_WAIT_S = 60, MAX_LOG_BYTES = 16 << 20 };

struct PrivatePostgres {
    char *directory, *programs, *conninfo;
    int directory_fd;
    uid_t uid;
    gid_t gid;
    pid_t parent;

    GThread *supervisor;
    GMutex lock;
    GCond changed;
    GPid pid; /* 0 while none runs */
    bool stopping;
};

static char *path_of(const PrivatePostgres *postgres, const char *name)
{
    return g_build_filename(postgres->directory, name, NULL);
}

char *postgres_find_program(const char *name, const char *release)
{
    g_autofree char *pattern = g_strdup_printf("/usr/{lib/postgresql/,pgsql-}%s/bin/%s", release, name);
    const char *newest = NULL;
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || strverscmp(found.gl_pathv[i], newest) > 0)
            newest = found.gl_pathv[i];
    char *path = newest ? g_strdup(newest) : g_find_program_in_path(name);
    globfree(&found);
    return path;
}

/* The release that made the data if there is any, else the newest. */
static bool find_programs(PrivatePostgres *postgres, GError **error)
{
    g_autofree char *version_path = path_of(postgres, "data/PG_VERSION");
    g_autofree char *version = NULL;
    const char *wanted = g_file_get_contents(version_path, &version, NULL, NULL) ? g_strstrip(version) : "*";
    g_autofree char *initdb = postgres_find_program("initdb", wanted);
    if (!initdb)
        return error_fail(error, ANNEAL_ERROR_FAILED, "install the postgresql package, or pass --database URL",
                          "cannot find the programs of PostgreSQL%s%s", version ? " " : "", version ? version : "");
    postgres->programs = g_path_get_dirname(initdb);
    return true;
}

static bool give_tree(const PrivatePostgres *postgres, GError **error)
{
    g_autofree char *owner = g_strdup_printf("+%u:+%u", postgres->uid, postgres->gid);
    const char *argv[] = {"chown", "-R", "-h", owner, "--", postgres->directory, NULL};
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL,
                      NULL, &status, error))
        return false;
    return status == 0 ||
           error_fail(error, ANNEAL_ERROR_DENIED, "run the server as another user than root, or pass --database URL",
                      "cannot give %s to user %u, and PostgreSQL does not run as root", postgres->directory,
                      postgres->uid);
}

/* PostgreSQL refuses root, so root runs it as the directory's owner, after giving it one if need be. */
static bool choose_account(PrivatePostgres *postgres, GError **error)
{
    struct stat status;
    if (fstat(postgres->directory_fd, &status) != 0)
        return files_fail(error, "read", postgres->directory);
    postgres->uid = status.st_uid;
    postgres->gid = status.st_gid;
    if (status.st_uid != 0)
        return true;
    const struct passwd *account = getpwnam("postgres");
    if (!account)
        return error_fail(error, ANNEAL_ERROR_DENIED, "run the server as another user, or pass --database URL",
                          "PostgreSQL does not run as root, and there is no 'postgres' account");
    postgres->uid = account->pw_uid;
    postgres->gid = account->pw_gid;
    return give_tree(postgres, error);
}

/* Runs between fork and exec. */
static void prepare_child(void *data)
{
    const PrivatePostgres *postgres = data;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid(); /* Ctrl-C is for us, who stop it last. */
    if (geteuid() == 0 && (setgroups(0, NULL) != 0 || setgid(postgres->gid) != 0 || setuid(postgres->uid) != 0))
        _exit(126);
    if (prctl(PR_SET_PDEATHSIG, SIGINT) != 0 || getppid() != postgres->parent)
        _exit(126);
}

static int lock_directory(const PrivatePostgres *postgres, GError **error)
{
    g_auto(FileDescriptor) fd = openat(postgres->directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited = 0; fd >= 0 && waited < LOCK_WAIT_S * G_USEC_PER_SEC; waited += POLL_US) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0)
            return g_steal_fd(&fd);
        g_usleep(POLL_US);
    }
    error_set(error, ANNEAL_ERROR_CONFLICT, "end the process named in data/postmaster.pid there",
              "an earlier PostgreSQL still uses %s", postgres->directory);
    return -1;
}

static int open_log(const PrivatePostgres *postgres)
{
    struct stat status;
    if (fstatat(postgres->directory_fd, "log", &status, 0) == 0 && status.st_size > MAX_LOG_BYTES)
        renameat(postgres->directory_fd, "log", postgres->directory_fd, "log.old");
    return openat(postgres->directory_fd, "log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
}

/* arguments[0] is the program's base name. Returns 0 on failure. */
static GPid spawn(PrivatePostgres *postgres, const char *const *arguments, GError **error)
{
    g_auto(FileDescriptor) locked = lock_directory(postgres, error);
    if (locked < 0)
        return 0;
    unlinkat(postgres->directory_fd, "data/postmaster.pid", 0);
    unlinkat(postgres->directory_fd, ".s.PGSQL.5432.lock", 0);

    g_auto(FileDescriptor) log = open_log(postgres);
    g_auto(GStrv) argv = g_strdupv((char **)arguments);
    g_free(argv[0]);
    argv[0] = g_build_filename(postgres->programs, arguments[0], NULL);
    const char *environment[] = {"LC_ALL=C", "PATH=/usr/bin:/bin", "TZ=UTC", NULL};
    GPid pid = 0;
    g_spawn_async_with_pipes_and_fds("/", (const char *const *)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                     prepare_child, postgres, -1, log, log, &locked, &(int){CHILD_FD}, 1, &pid, NULL,
                                     NULL, NULL, error);
    return pid;
}

static bool fail_with_log(const PrivatePostgres *postgres, const char *what, GError **error)
{
    g_autofree char *path = path_of(postgres, "log");
    g_autofree char *remedy = g_strdup_printf("see %s", path);
    g_autofree char *log = NULL;
    const char *cause = NULL;
    static const char *const marks[] = {"FATAL: ", "error: ", "sh: "};
    g_file_get_contents(path, &log, NULL, NULL);
    for (size_t i = 0; log && !cause && i < G_N_ELEMENTS(marks); i++)
        cause = g_strrstr(log, marks[i]);
    cause = cause ? cause : "it gave no reason";
    return error_fail(error, ANNEAL_ERROR_FAILED, remedy, "the private PostgreSQL could not %s: %.*s", what,
                      (int)strcspn(cause, "\n"), cause);
}

/* The data takes its final name only when whole, so an interrupted first start leaves nothing in the way. */
static bool create_data(PrivatePostgres *postgres, GError **error)
{
    g_autofree char *data = path_of(postgres, "data");
    g_autofree char *unfinished = path_of(postgres, "data.new");
    if (g_file_test(data, G_FILE_TEST_EXISTS))
        return true;
    files_remove_tree(unfinished);
    static const char target[] = "--pgdata=" CHILD_DIRECTORY "/data.new";
    const char *argv[] = {"initdb",          target,        "--username=anneal", "--auth=trust",
                          "--encoding=UTF8", "--no-locale", "--data-checksums",  NULL};
    GPid pid = spawn(postgres, argv, error);
    int status;
    if (!pid)
        return false;
    if (waitpid(pid, &status, 0) != pid || status != 0)
        return fail_with_log(postgres, "create its database", error);
    if (rename(unfinished, data) != 0 || fsync(postgres->directory_fd) != 0)
        return files_fail(error, "create", data);
    return true;
}

static GPid spawn_server(PrivatePostgres *postgres, GError **error)
{
    static const char data[] = CHILD_DIRECTORY "/data", sockets[] = CHILD_DIRECTORY;
    const char *argv[] = {"postgres",
                          "-D",
                          data,
                          "-k",
                          sockets,
                          "--port=5432",
                          "--listen_addresses=",
                          "--dynamic_shared_memory_type=mmap",
                          "--log_checkpoints=off",
                          NULL};
    return spawn(postgres, argv, error);
}

/* Waits for the server to end; returns whether to start another. */
static bool outlive_server(PrivatePostgres *postgres)
{
    siginfo_t ignored;
    /* Left unreaped until the lock is held, so that no signal of ours can reach a reused pid. */
    if (postgres->pid)
        waitid(P_PID, postgres->pid, &ignored, WEXITED | WNOWAIT);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&postgres->lock);
    if (postgres->pid)
        waitpid(postgres->pid, NULL, 0);
    postgres->pid = 0;
    if (!postgres->stopping)
        g_cond_wait_until(&postgres->changed, &postgres->lock, g_get_monotonic_time() + G_USEC_PER_SEC / 2);
    return !postgres->stopping;
}

static void *supervise(void *data)
{
    PrivatePostgres *postgres = data;
    while (outlive_server(postgres)) {
        log_message("the private PostgreSQL has ended; starting it again (see %s/log)", postgres->directory);
        g_autoptr(GError) error = NULL;
        GPid pid = spawn_server(postgres, &error);
        if (!pid)
            error_report(error);
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&postgres->lock);
        postgres->pid = pid;
        if (pid && postgres->stopping)
            kill(pid, SIGINT);
    }
    return NULL;
}

/* Recovery after a crash takes as long as it takes. */
static bool await_ready(PrivatePostgres *postgres, GError **error)
{
    for (unsigned polls = 1; PQping(postgres->conninfo) != PQPING_OK; polls++) {
        if (waitpid(postgres->pid, NULL, WNOHANG) != 0)
            return fail_with_log(postgres, "start", error);
        if (polls % (5 * G_USEC_PER_SEC / POLL_US) == 0)
            log_message("waiting for the private PostgreSQL to recover");
        g_usleep(POLL_US);
    }
    return true;
}

PrivatePostgres *private_postgres_visit(const char *directory, GError **error)
{
    g_autoptr(PrivatePostgres) postgres = g_new0(PrivatePostgres, 1);
    postgres->directory = g_strdup(directory);
    postgres->parent = getpid();
    postgres->directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Anyone who can enter the directory can use the socket. */
    if (postgres->directory_fd < 0 || fchmod(postgres->directory_fd, 0700) != 0) {
        files_fail(error, "open", directory);
        return NULL;
    }
    /* Every setting is spelled out, or PGHOSTADDR and the like would lead elsewhere. */
    postgres->conninfo = g_strdup_printf(
        "host=/proc/self/fd/%d hostaddr='' port=5432 user=anneal dbname=postgres options=''", postgres->directory_fd);
    return g_steal_pointer(&postgres);
}

PrivatePostgres *private_postgres_start(const char *directory, GError **error)
{
    g_mkdir_with_parents(directory, 0700);
    g_autoptr(PrivatePostgres) postgres = private_postgres_visit(directory, error);
    if (!postgres || !find_programs(postgres, error) || !choose_account(postgres, error) ||
        !create_data(postgres, error))
        return NULL;
    postgres->pid = spawn_server(postgres, error);
    if (!postgres->pid || !await_ready(postgres, error))
        return NULL;
    postgres->supervisor = g_thread_new("postgres", supervise, postgres);
    return g_steal_pointer(&postgres);
}

void private_postgres_stop(PrivatePostgres *postgres)
{
    if (!postgres)
        return;
    if (postgres->supervisor) {
        g_mutex_lock(&postgres->lock);
        postgres->stopping = true;
        if (postgres->pid)
            kill(postgres->pid, SIGINT); /* PostgreSQL's fast, clean shutdown */
        g_cond_signal(&postgres->changed);
        g_mutex_unlock(&postgres->lock);
        g_thread_join(postgres->supervisor);
    }
    files_close(&postgres->directory_fd);
    g_free(postgres->directory);
    g_free(postgres->programs);
    g_free(postgres->conninfo);
    g_free(postgres);
}

const char *private_postgres_conninfo(const PrivatePostgres *postgres)
{
    return postgres->conninfo;
}
