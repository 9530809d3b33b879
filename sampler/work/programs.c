#include "sampler/work/programs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/elf_image.h"
#include "base/files.h"
#include "sampler/cgroup.h"
#include "sampler/target.h"
#include "wire/meters.h"

static const gint64 FORGET_AFTER = G_TIME_SPAN_HOUR;

struct Programs {
    const Settings *settings;
    GHashTable *by_key; /* FileKey to Program */
};

static guint key_hash(gconstpointer key)
{
    return (guint)((const FileKey *)key)->inode;
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(FileKey)) == 0;
}

Programs *programs_new(const Settings *settings)
{
    return g_memdup2(&(Programs){settings, g_hash_table_new_full(key_hash, key_equal, NULL, g_free)}, sizeof(Programs));
}

void programs_free(Programs *programs)
{
    if (programs)
        g_hash_table_unref(programs->by_key);
    g_free(programs);
}

bool program_key_of_path(const char *path, FileKey *key)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    *key = (FileKey){.inode = (uint32_t)status.st_ino,
                     .size = status.st_size,
                     .modified_s = status.st_mtim.tv_sec,
                     .modified_ns = status.st_mtim.tv_nsec};
    return true;
}

static bool key_of_process(pid_t pid, FileKey *key)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    return program_key_of_path(link, key);
}

int program_open(const Program *program)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", program->pid);
    int fd = open(link, O_RDONLY | O_CLOEXEC);
    g_autofree char *opened = g_strdup_printf("/proc/self/fd/%d", fd);
    FileKey key;
    if (fd >= 0 && program_key_of_path(opened, &key) && key_equal(&key, &program->key))
        return fd;
    files_close(&fd);
    return -1;
}

void programs_list_ids(const char *directory, GArray *ids)
{
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_isdigit(*name))
            g_array_append_vals(ids, &(pid_t){(pid_t)strtol(name, NULL, 10)}, 1);
}

static void list_cgroup(const char *directory, GArray *pids)
{
    g_autofree char *path = g_build_filename(directory, "cgroup.procs", NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    pid_t pid;
    for (char *at = text; (pid = (pid_t)strtol(at, &at, 10)) || (*at && at[1]);)
        g_array_append_val(pids, pid);
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *inner = g_build_filename(directory, name, NULL);
        list_cgroup(inner, pids);
    }
}

static void list_family(pid_t root, GArray *pids)
{
    g_auto(GQueue) queue = G_QUEUE_INIT;
    for (g_queue_push_tail(&queue, GINT_TO_POINTER(root)); !g_queue_is_empty(&queue);) {
        pid_t pid = GPOINTER_TO_INT(g_queue_pop_head(&queue));
        g_array_append_val(pids, pid);
        target_queue_children(&queue, pid);
    }
}

static GArray *sampled_processes(const Settings *settings)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    if (!settings_whole_host(settings)) {
        list_family(settings->pid ? settings->pid : getpid(), pids);
    } else if (settings->cgroup) {
        g_auto(FileDescriptor) cgroup = cgroup_open(settings->cgroup, NULL);
        g_autofree char *directory = g_strdup_printf("/proc/self/fd/%d", cgroup);
        list_cgroup(directory, pids);
    } else {
        programs_list_ids("/proc", pids);
    }
    return pids;
}

static void add_program(Programs *programs, const Program *seen)
{
    g_auto(FileDescriptor) fd = program_open(seen);
    if (fd < 0)
        return;
    Program *program = g_memdup2(seen, sizeof *seen);
    g_autoptr(ElfImage) image = elf_image_from_fd(fd, NULL);
    if (image)
        program->id = image->id;
    g_hash_table_insert(programs->by_key, &program->key, program);
}

static gboolean is_long_gone(G_GNUC_UNUSED gpointer key, gpointer program, gpointer now)
{
    return *(gint64 *)now - ((Program *)program)->seen_at > FORGET_AFTER;
}

bool programs_scan(Programs *programs)
{
    gint64 now = g_get_monotonic_time();
    g_hash_table_foreach_remove(programs->by_key, is_long_gone, &now);
    guint known = g_hash_table_size(programs->by_key);
    g_autoptr(GArray) pids = sampled_processes(programs->settings);
    for (guint i = 0; i < pids->len; i++) {
        Program seen = {.pid = g_array_index(pids, pid_t, i), .seen_at = now};
        if (seen.pid == getpid() || !key_of_process(seen.pid, &seen.key))
            continue;
        Program *program = g_hash_table_lookup(programs->by_key, &seen.key);
        if (program) {
            program->pid = seen.pid;
            program->seen_at = now;
        } else if (g_hash_table_size(programs->by_key) < METERS_MAX_ITEMS) {
            add_program(programs, &seen);
        }
    }
    return g_hash_table_size(programs->by_key) > known;
}

GList *programs_list(const Programs *programs)
{
    return g_hash_table_get_values(programs->by_key);
}

GArray *programs_find_processes(bool (*is_wanted)(const FileKey *key, void *data), void *data)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    programs_list_ids("/proc", pids);
    for (guint i = pids->len; i-- > 0;) {
        FileKey key;
        if (!key_of_process(g_array_index(pids, pid_t, i), &key) || !is_wanted(&key, data))
            g_array_remove_index_fast(pids, i);
    }
    return pids;
}
