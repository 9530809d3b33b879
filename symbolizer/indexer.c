#include "symbolizer/indexer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/elf_identity.h"
#include "base/files.h"
#include "symbolizer/indexer_child.h"

/* Each thread has its own libdw state and stack, and beyond this many the serial merge takes most of the time. */
enum { DEFAULT_SECONDS = 600, MAX_DEFAULT_THREADS = 16, BYTES_PER_THREAD = 64 << 20, MAX_REPORT_BYTES = 8192 };

/* Any program that links the indexer becomes its child when started under that name, before its own main runs.
 * So there is no second program to install and find, nor one of another release. glibc passes the arguments. */
__attribute__((constructor)) static void become_child_if_asked(int argc, char **argv)
{
    if (argc == INDEXER_CHILD_ARGUMENTS && strcmp(argv[0], INDEXER_CHILD_NAME) == 0)
        indexer_child_main(argv);
}

typedef struct {
    IndexerLimits limits;
    int paths, index, report[2];
    char *partial_path;
} Run;

static void run_clear(Run *run)
{
    if (run->index >= 0)
        unlink(run->partial_path);
    FileDescriptor fds[] = {run->paths, run->index, run->report[0], run->report[1]};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        files_close(&fds[i]);
    g_free(run->partial_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static IndexerLimits with_defaults(const IndexerLimits *given)
{
    IndexerLimits limits = given ? *given : (IndexerLimits){0};
    if (!limits.memory_bytes)
        limits.memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    if (!limits.seconds)
        limits.seconds = DEFAULT_SECONDS;
    if (!limits.threads)
        limits.threads =
            CLAMP(limits.memory_bytes / BYTES_PER_THREAD, 1, MIN(g_get_num_processors(), MAX_DEFAULT_THREADS));
    return limits;
}

static bool open_channels(Run *run, const char *const *paths, const char *index_path, GError **error)
{
    run->paths = memfd_create("paths", MFD_CLOEXEC);
    bool opened = run->paths >= 0 && pipe2(run->report, O_CLOEXEC) == 0;
    for (size_t i = 0; opened && paths[i]; i++)
        opened = write(run->paths, paths[i], strlen(paths[i]) + 1) == (ssize_t)strlen(paths[i]) + 1;
    if (!opened)
        return files_fail(error, "prepare to index", paths[0]);
    run->partial_path = g_strconcat(index_path, ".XXXXXX", NULL);
    run->index = g_mkstemp_full(run->partial_path, O_WRONLY | O_CLOEXEC, 0600);
    return run->index >= 0 || files_fail(error, "create", index_path);
}

/* Returns 0 or an errno. The child gets no other descriptor, and no environment that could hold a token. */
static int spawn_child(const Run *run, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, run->paths, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->index, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->report[1], INDEXER_REPORT_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, INDEXER_REPORT_FD + 1);

    g_autofree char *memory = g_strdup_printf("%" PRIu64, run->limits.memory_bytes);
    g_autofree char *threads = g_strdup_printf("%u", run->limits.threads);
    const char *libraries = g_getenv("LD_LIBRARY_PATH");
    g_autofree char *library_setting = libraries ? g_strconcat("LD_LIBRARY_PATH=", libraries, NULL) : NULL;
    int failure = posix_spawn(child, "/proc/self/exe", &actions, NULL,
                              (char *[]){INDEXER_CHILD_NAME, memory, threads, NULL}, (char *[]){library_setting, NULL});
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Reads until the child ends, which alone closes its pipe. False if its time ran out first. */
static bool await_report(const Run *run, GString *report)
{
    int64_t deadline = g_get_monotonic_time() + (int64_t)run->limits.seconds * G_USEC_PER_SEC;
    for (int64_t left; (left = deadline - g_get_monotonic_time()) > 0;) {
        struct pollfd readable = {.fd = run->report[0], .events = POLLIN};
        if (poll(&readable, 1, (int)MIN(left / 1000 + 1, G_MAXINT)) <= 0)
            continue;
        char text[1024];
        ssize_t length = read(run->report[0], text, sizeof text);
        if (length == 0)
            return true;
        if (length > 0 && report->len < MAX_REPORT_BYTES)
            g_string_append_len(report, text, length);
    }
    return false;
}

static bool explain_failure(const Run *run, const char *name, int status, const GString *report, GError **error)
{
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    Cursor texts = cursor_new(report->str, report->len);
    const char *message, *remedy;
    if (code >= INDEXER_EXIT_ERROR_BASE && code <= INDEXER_EXIT_ERROR_BASE + ANNEAL_ERROR_UNAVAILABLE &&
        cursor_string(&texts, &message, NULL) && cursor_string(&texts, &remedy, NULL))
        return error_fail(error, code - INDEXER_EXIT_ERROR_BASE, *remedy ? remedy : NULL, "%s", message);
    if (code == INDEXER_EXIT_OUT_OF_MEMORY)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "give the indexer more memory, or build with -g1",
                          "indexing %s needs more than its limit of %" PRIu64 " MiB", name,
                          run->limits.memory_bytes >> 20);
    /* These signals come from outside, such as from a shutdown or the kernel's OOM killer, so the file may be sound. */
    int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (cause == SIGKILL || cause == SIGTERM || cause == SIGINT || cause == SIGHUP)
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "try again", "the indexer was stopped (%s) while reading %s",
                          g_strsignal(cause), name);
    if (cause)
        return error_fail(error, ANNEAL_ERROR_INVALID, "check it with `llvm-dwarfdump --verify`, and copy it again",
                          "%s is damaged: reading it crashed the indexer (%s)", name, g_strsignal(cause));
    return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "the indexer exited with status %d while reading %s", code,
                      name);
}

static bool run_child(Run *run, const char *path, GError **error)
{
    pid_t child;
    errno = spawn_child(run, &child);
    if (errno != 0)
        return files_fail(error, "start the indexer for", path);
    close(run->report[1]);
    run->report[1] = -1;

    g_autoptr(GString) report = g_string_new(NULL);
    bool in_time = await_report(run, report);
    if (!in_time)
        kill(child, SIGKILL);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return files_fail(error, "wait for the indexer of", path);
    g_autofree char *name = g_path_get_basename(path);
    if (!in_time)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "give the indexer more time, or build with -g1",
                          "indexing %s took longer than its limit of %u s", name, run->limits.seconds);
    return status == 0 || explain_failure(run, name, status, report, error);
}

bool indexer_run(const char *const *paths, const char *index_path, const IndexerLimits *limits, GError **error)
{
    g_auto(Run) run = {.limits = with_defaults(limits), .paths = -1, .index = -1, .report = {-1, -1}};
    if (!open_channels(&run, paths, index_path, error) || !run_child(&run, paths[0], error))
        return false;
    g_autoptr(SymIndex) index = sym_index_open(run.partial_path, error);
    if (!index)
        return false;
    if (sym_index_info(index)->id.size == 0 && !run.limits.may_be_unnamed)
        return elf_identity_fail_unnamed(error);
    return (fdatasync(run.index) == 0 && rename(run.partial_path, index_path) == 0) ||
           files_fail(error, "write", index_path);
}
