#include "sampler/runtimes/jit/jit.h"

#include <sys/stat.h>

#include "base/files.h"
#include "sampler/runtimes/jit/jit_log.h"

typedef struct {
    Process *process;
    int fd;
    JitLog log;
    CodeMap *map;
} Jit;

/* A JIT maps its dump, so that profilers find it. */
static int open_dump(Process *process)
{
    g_autofree char *name = g_strdup_printf("jit-%d.dump", process_own_pid(process));
    const Mapping *mapping = process_find_mapping(process, name);
    return mapping && process_path_is_local(process, mapping->path) ? process_open_mapping(process, mapping) : -1;
}

/* Nothing removes these, so one may be left from an earlier process with the same pid. */
static int open_perf_map(const Process *process)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", process_own_pid(process));
    int fd = process_path_is_local(process, path) ? process_open_own_file(process, path) : -1;
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000 <
                                                   process_started_at(process)))
        files_close(&fd);
    return fd;
}

static void catch_up(Jit *jit)
{
    jit_log_read(&jit->log, jit->fd, jit->map, g_get_monotonic_time() * 1000);
}

static void *attach(Process *process, G_GNUC_UNUSED RuntimeFacts *facts, G_GNUC_UNUSED GError **error)
{
    Jit jit = {.process = process, .fd = open_dump(process), .log.format = JIT_DUMP};
    if (jit.fd < 0) {
        jit.fd = open_perf_map(process);
        jit.log.format = JIT_PERF_MAP;
    }
    if (jit.fd < 0)
        return NULL;
    jit.map = code_map_new();
    catch_up(&jit);
    return g_memdup2(&jit, sizeof jit);
}

/* A perf map may be replaced by another file. */
static bool refresh(void *attached, G_GNUC_UNUSED RuntimeFacts *facts)
{
    Jit *jit = attached;
    struct stat status;
    bool is_gone = jit->log.format == JIT_PERF_MAP && fstat(jit->fd, &status) == 0 && status.st_nlink == 0;
    int successor = is_gone ? open_perf_map(jit->process) : -1;
    if (successor >= 0) {
        files_close(&jit->fd);
        jit->fd = successor;
        jit->log = (JitLog){.format = JIT_PERF_MAP, .caught_up_at = jit->log.caught_up_at};
        code_map_clear(jit->map, (Moment){jit->log.caught_up_at, g_get_monotonic_time() * 1000});
    }
    catch_up(jit);
    return false;
}

static void detach(void *attached)
{
    Jit *jit = attached;
    files_close(&jit->fd);
    code_map_free(jit->map);
    g_free(jit);
}

static bool name(const RuntimeFrame *frame, FrameNames *names)
{
    Jit *jit = frame->attached;
    if (!jit)
        return false;
    if (!jit->log.is_behind && frame->time_ns > jit->log.caught_up_at)
        catch_up(jit);
    const char *function = jit->log.is_behind ? NULL : code_map_find(jit->map, frame->value, frame->time_ns);
    if (function)
        frame_names_add(names, function, "", 0);
    return function != NULL;
}

const Runtime jit_runtime = {
    .frame_kind = FRAME_JIT,
    .attach = attach,
    .refresh = refresh,
    .detach = detach,
    .name = name,
};
