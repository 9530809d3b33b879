#include "sampler/spool.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"

#define SUFFIX ".batch"

enum { MAX_MEMORY_BYTES = 8 << 20, DISK_BLOCK_BYTES = 4096, ABANDONED_AFTER_S = 60 };

typedef struct {
    uint64_t number, bytes;
    char *path;   /* NULL if it is in memory */
    GBytes *data; /* NULL if it is on disk */
} Entry;

struct Spool {
    char *directory;
    uint64_t max_bytes;
    GMutex mutex; /* over all below */
    GQueue entries;
    SpoolState state;
    uint64_t memory_bytes;
    bool is_failing, is_dropping; /* so that each is said once */
};

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_free(entry->path);
    g_bytes_unref(entry->data);
    g_free(entry);
}

static uint64_t room_for(uint64_t size)
{
    return (size + DISK_BLOCK_BYTES - 1) / DISK_BLOCK_BYTES * DISK_BLOCK_BYTES;
}

static void append(Spool *spool, Entry entry)
{
    entry.number = spool->state.next++;
    g_queue_push_tail(&spool->entries, g_memdup2(&entry, sizeof entry));
    spool->state.bytes += entry.bytes;
    spool->state.in_memory += entry.data != NULL;
    spool->memory_bytes += entry.data ? entry.bytes : 0;
}

static void remove_oldest(Spool *spool)
{
    Entry *entry = g_queue_pop_head(&spool->entries);
    if (entry->path)
        g_unlink(entry->path);
    spool->state.bytes -= entry->bytes;
    spool->state.in_memory -= entry->data != NULL;
    spool->memory_bytes -= entry->data ? entry->bytes : 0;
    entry_free(entry);
}

static void count_dropped(Spool *spool)
{
    if (!spool->is_dropping)
        log_message("the spool in %s is full, so batches are being dropped", spool->directory);
    spool->is_dropping = true;
    spool->state.dropped++;
}

static void make_room(Spool *spool, uint64_t bytes)
{
    while (spool->entries.length && spool->state.bytes + bytes > spool->max_bytes) {
        remove_oldest(spool);
        count_dropped(spool);
    }
}

static gint by_name(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Names begin with the time. A name that goes on after the suffix is a file that was still being written. */
static void take_over(Spool *spool)
{
    g_autoptr(GDir) directory = g_dir_open(spool->directory, 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        if (g_ascii_isdigit(*name) && strstr(name, SUFFIX))
            g_ptr_array_add(paths, g_build_filename(spool->directory, name, NULL));
    }
    g_ptr_array_sort(paths, by_name);
    for (guint i = 0; i < paths->len; i++) {
        GStatBuf status;
        if (g_lstat(paths->pdata[i], &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        if (g_str_has_suffix(paths->pdata[i], SUFFIX))
            append(spool, (Entry){.bytes = room_for(status.st_size), .path = g_strdup(paths->pdata[i])});
        else if (status.st_mtime + ABANDONED_AFTER_S < time(NULL))
            g_unlink(paths->pdata[i]);
    }
    make_room(spool, 0);
}

Spool *spool_open(const char *directory, uint64_t max_bytes)
{
    Spool *spool = g_new0(Spool, 1);
    spool->directory = g_strdup(directory);
    spool->max_bytes = max_bytes;
    take_over(spool);
    return spool;
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    g_queue_clear_full(&spool->entries, entry_free);
    g_free(spool->directory);
    g_free(spool);
}

/* Not synced: a kill cannot lose it, and the server refuses one that a power cut has damaged. */
static char *write_file(Spool *spool, GBytes *batch)
{
    g_autofree char *path =
        g_strdup_printf("%s/%018" PRId64 "-%08x" SUFFIX, spool->directory, g_get_real_time(), g_random_int());
    g_autoptr(GError) error = NULL;
    g_mkdir_with_parents(spool->directory, 0700);
    bool ok =
        g_file_set_contents_full(path, g_bytes_get_data(batch, NULL), (gssize)g_bytes_get_size(batch),
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, &error);
    if (!ok && !spool->is_failing)
        log_message("batches wait in memory, since the spool cannot take them: %s", error->message);
    spool->is_failing = !ok;
    return ok ? g_steal_pointer(&path) : NULL;
}

void spool_put(Spool *spool, GBytes *batch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->mutex);
    uint64_t bytes = room_for(g_bytes_get_size(batch));
    make_room(spool, bytes);
    char *path = write_file(spool, batch);
    if (path || spool->memory_bytes + bytes <= MAX_MEMORY_BYTES)
        append(spool, (Entry){.bytes = bytes, .path = path, .data = path ? NULL : g_bytes_ref(batch)});
    else
        count_dropped(spool);
}

GBytes *spool_peek(Spool *spool, uint64_t *number)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->mutex);
    for (const Entry *entry; (entry = g_queue_peek_head(&spool->entries)); remove_oldest(spool)) {
        char *contents;
        gsize size;
        g_autoptr(GError) error = NULL;
        *number = entry->number;
        if (entry->data)
            return g_bytes_ref(entry->data);
        if (g_file_get_contents(entry->path, &contents, &size, &error))
            return g_bytes_new_take(contents, size);
        /* One that is gone was sent by another sampler. */
        spool->state.dropped += !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    }
    return NULL;
}

void spool_remove(Spool *spool, uint64_t number, bool was_delivered)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->mutex);
    const Entry *entry = g_queue_peek_head(&spool->entries);
    if (entry && entry->number == number) {
        remove_oldest(spool);
        spool->state.dropped += !was_delivered;
        spool->is_dropping &= spool->entries.length > 0;
    }
}

SpoolState spool_state(Spool *spool)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spool->mutex);
    const Entry *entry = g_queue_peek_head(&spool->entries);
    spool->state.batches = spool->entries.length;
    spool->state.oldest = entry ? entry->number : spool->state.next;
    return spool->state;
}

const char *spool_directory(const Spool *spool)
{
    return spool->directory;
}
