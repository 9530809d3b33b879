#include "sampler/runtimes/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <mntent.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/files.h"

enum {
    PAGE = 4096,
    PAGE_PRESENT_BIT = 63, /* of an entry in /proc/PID/pagemap */
    MAX_MAPS_LINES = 1 << 18,
    MAX_MAPPINGS_BYTES = 4 << 20,
    MAX_STUCK_READS = 8,
    PATIENCE_US = 500000,
};

typedef struct {
    int pid;
    uint64_t address;
    size_t size;
    bool ok;
    gint has_ended;
    uint8_t bytes[];
} SlowRead;

struct Process {
    int pid, own_pid;
    uid_t user;
    int directory;
    int pagemap;       /* it is tied to one address space, and reads as empty once that is gone */
    SlowRead *overdue; /* one that was left behind, or NULL */
    GArray *mappings;  /* NULL until they are asked for */
};

static FILE *open_text(const Process *process, const char *name)
{
    int fd = openat(process->directory, name, O_RDONLY | O_CLOEXEC);
    return fd >= 0 ? fdopen(fd, "r") : NULL;
}

/* The last of the user ids is the one that owns new files, and the last of the pids is the innermost. */
static bool read_status(Process *process)
{
    FILE *status = open_text(process, "status");
    g_autofree char *line = NULL;
    for (size_t room = 0; status && getline(&line, &room, status) > 0;) {
        if (g_str_has_prefix(line, "Uid:\t"))
            process->user = strtoul(strrchr(line, '\t'), NULL, 10);
        else if (g_str_has_prefix(line, "NSpid:\t"))
            process->own_pid = (int)strtol(strrchr(line, '\t'), NULL, 10);
    }
    return status && fclose(status) == 0;
}

Process *process_open(int pid, GError **error)
{
    g_autoptr(Process) process = g_new0(Process, 1);
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    process->pid = process->own_pid = pid;
    process->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    process->pagemap = process->directory >= 0 ? openat(process->directory, "pagemap", O_RDONLY | O_CLOEXEC) : -1;
    if (process->pagemap >= 0 && read_status(process))
        return g_steal_pointer(&process);
    if (errno == EACCES || errno == EPERM)
        error_set(error, ANNEAL_ERROR_DENIED, NULL,
                  "some processes with a JIT cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
    return NULL;
}

void process_free(Process *process)
{
    if (!process)
        return;
    files_close(&process->directory);
    files_close(&process->pagemap);
    process_forget_mappings(process);
    g_clear_pointer(&process->overdue, g_atomic_rc_box_release);
    g_free(process);
}

bool process_is_alive(const Process *process)
{
    uint64_t entry;
    return pread(process->pagemap, &entry, sizeof entry, 0) == sizeof entry;
}

int process_own_pid(const Process *process)
{
    return process->own_pid;
}

int64_t process_started_at(const Process *process)
{
    enum { START_FIELD = 20 }; /* after the name, which may hold anything */
    char text[1024] = {0};
    g_auto(FileDescriptor) fd = openat(process->directory, "stat", O_RDONLY | O_CLOEXEC);
    const char *name_end = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", -1);
    struct timespec uptime;
    if (g_strv_length(fields) <= START_FIELD || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return INT64_MAX;
    int64_t booted_at = g_get_real_time() - uptime.tv_sec * G_USEC_PER_SEC - uptime.tv_nsec / 1000;
    return booted_at + (strtoll(fields[START_FIELD], NULL, 10) - 1) * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

/* Unlike /proc/PID/mem, this refuses a device's memory. */
static bool copy_from(int pid, uint64_t address, void *to, size_t size)
{
    return process_vm_readv(pid, &(struct iovec){to, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) ==
           (ssize_t)size;
}

static void *read_slowly(void *data)
{
    SlowRead *job = data;
    job->ok = copy_from(job->pid, job->address, job->bytes, job->size);
    g_atomic_int_set(&job->has_ended, TRUE);
    g_atomic_rc_box_release(job);
    return NULL;
}

/* A process can arrange that an absent page never arrives (FUSE, userfaultfd), and no signal ends that wait. So the
 * waiting is done by a thread that can be left behind. */
static bool read_absent_pages(Process *process, uint64_t address, void *to, size_t size)
{
    static pthread_t stuck[MAX_STUCK_READS];
    static size_t stuck_count;
    while (stuck_count && pthread_tryjoin_np(stuck[stuck_count - 1], NULL) == 0)
        stuck_count--;
    /* A page that was only late, as from swap, must not cost a process its names for good. */
    if (process->overdue && g_atomic_int_get(&process->overdue->has_ended))
        g_clear_pointer(&process->overdue, g_atomic_rc_box_release);
    if (process->overdue || stuck_count == MAX_STUCK_READS)
        return false;
    SlowRead *job = g_atomic_rc_box_alloc0(sizeof *job + size);
    *job = (SlowRead){.pid = process->pid, .address = address, .size = size};
    gint64 deadline = g_get_real_time() + PATIENCE_US;
    struct timespec until = {deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_slowly, g_atomic_rc_box_acquire(job)) != 0) {
        g_atomic_rc_box_release(job);
    } else if (pthread_timedjoin_np(thread, NULL, &until) != 0) {
        process->overdue = g_atomic_rc_box_acquire(job);
        stuck[stuck_count++] = thread;
    }
    bool ok = !process->overdue && job->ok;
    if (ok)
        memcpy(to, job->bytes, size);
    g_atomic_rc_box_release(job);
    return ok;
}

bool process_read(Process *process, uint64_t address, void *to, size_t size)
{
    if (size == 0 || size > PROCESS_MAX_READ_BYTES || address < PAGE)
        return size == 0;
    uint64_t entries[PROCESS_MAX_READ_BYTES / PAGE + 1];
    size_t pages = (address % PAGE + size + PAGE - 1) / PAGE, bytes = pages * sizeof *entries;
    if (pread(process->pagemap, entries, bytes, (off_t)(address / PAGE * sizeof *entries)) != (ssize_t)bytes)
        return false;
    for (size_t i = 0; i < pages; i++) {
        if (!(entries[i] >> PAGE_PRESENT_BIT))
            return read_absent_pages(process, address, to, size);
    }
    return copy_from(process->pid, address, to, size);
}

static void mapping_clear(gpointer mapping)
{
    g_free(((Mapping *)mapping)->path);
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE PATH". The path is left pointing into it. */
static Mapping parse_mapping(char *line)
{
    Mapping mapping = {.start = strtoull(line, &line, 16)};
    mapping.end = strtoull(line + 1, &line, 16);
    mapping.is_executable = line[strlen(" rw")] == 'x';
    mapping.offset = strtoull(line + strlen(" rwxp"), &line, 16);
    mapping.inode = strtoull(line + 1 + strcspn(line + 1, " "), &line, 10);
    mapping.path = files_without_deleted_mark(g_strstrip(line));
    if (!mapping.inode)
        mapping.path[0] = '\0';
    return mapping;
}

const GArray *process_mappings(Process *process)
{
    if (process->mappings)
        return process->mappings;
    process->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_array_set_clear_func(process->mappings, mapping_clear);
    FILE *maps = open_text(process, "maps");
    if (!maps)
        return process->mappings;
    g_autofree char *line = NULL;
    size_t room = 0, bytes = 0;
    for (int lines = 0; lines < MAX_MAPS_LINES && bytes < MAX_MAPPINGS_BYTES && getline(&line, &room, maps) > 0;
         lines++) {
        Mapping mapping = parse_mapping(line);
        if (mapping.is_executable || (mapping.inode && mapping.offset == 0) ||
            g_str_has_suffix(mapping.path, JAVA_ARCHIVE_SUFFIX)) {
            mapping.path = g_strdup(mapping.path);
            bytes += sizeof mapping + strlen(mapping.path);
            g_array_append_val(process->mappings, mapping);
        }
    }
    fclose(maps);
    return process->mappings;
}

void process_forget_mappings(Process *process)
{
    g_clear_pointer(&process->mappings, g_array_unref);
}

const Mapping *process_find_mapping(Process *process, const char *name)
{
    const GArray *mappings = process_mappings(process);
    for (guint i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        const char *slash = strrchr(mapping->path, '/');
        if (slash && strcmp(slash + 1, name) == 0)
            return mapping;
    }
    return NULL;
}

static bool lies_under(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return g_str_has_prefix(path, directory) && (length == 1 || path[length] == '/' || !path[length]);
}

bool process_path_is_local(const Process *process, const char *path)
{
    static const char *const local[] = {"bcachefs", "btrfs",  "erofs",    "ext2",  "ext3", "ext4", "f2fs", "overlay",
                                        "ramfs",    "rootfs", "squashfs", "tmpfs", "xfs",  "zfs",  NULL};
    FILE *mounts = open_text(process, "mounts");
    if (!mounts)
        return false;
    bool is_local = true;
    char line[4 * PATH_MAX];
    for (struct mntent mount; is_local && getmntent_r(mounts, &mount, line, sizeof line);)
        is_local = !lies_under(path, mount.mnt_dir) || g_strv_contains(local, mount.mnt_type);
    fclose(mounts);
    return is_local;
}

/* An O_PATH descriptor, which has touched no device or pipe. Fills status if it is of a regular file. */
static int find_in_root(const Process *process, const char *path, struct stat *status)
{
    g_auto(FileDescriptor) root = openat(process->directory, "root", O_PATH | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    int place = root >= 0 ? (int)syscall(SYS_openat2, root, path, &how, sizeof how) : -1;
    if (place >= 0 && (fstat(place, status) != 0 || !S_ISREG(status->st_mode)))
        files_close(&place);
    return place;
}

int process_open_mapping(const Process *process, const Mapping *mapping)
{
    g_autofree char *link =
        g_strdup_printf("map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x", mapping->start, mapping->end);
    struct stat status;
    g_auto(FileDescriptor) mapped = openat(process->directory, link, O_PATH | O_CLOEXEC);
    if (mapped >= 0)
        return fstat(mapped, &status) == 0 && S_ISREG(status.st_mode) ? files_reopen(mapped) : -1;
    g_auto(FileDescriptor) named = find_in_root(process, mapping->path, &status);
    return named >= 0 && status.st_ino == mapping->inode ? files_reopen(named) : -1;
}

int process_open_own_file(const Process *process, const char *path)
{
    struct stat status;
    g_auto(FileDescriptor) place = find_in_root(process, path, &status);
    return place >= 0 && status.st_uid == process->user && status.st_nlink == 1 ? files_reopen(place) : -1;
}
