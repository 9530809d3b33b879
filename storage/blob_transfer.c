#include "storage/blob_transfer.h"

#include <sys/stat.h>

#include "base/log.h"
#include "storage/garbage.h"

enum { THREADS = 8, PROGRESS_INTERVAL_US = 2 * G_USEC_PER_SEC };

typedef struct {
    Blobs *from, *to;
    char **keys;
    unsigned count;

    GMutex lock; /* for the rest */
    unsigned begun;
    int64_t shown_at;
    TransferTotals *totals;
    GError *failure;
} Transfer;

static void add_to(Transfer *transfer, int64_t *total, int64_t amount)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transfer->lock);
    *total += amount;
}

static bool leave_out(Transfer *transfer, const char *key)
{
    log_message("leaving out %s, which is damaged or gone", key);
    add_to(transfer, &transfer->totals->damaged, 1);
    return true;
}

/* path is this thread's place for a blob on its way. */
static bool copy_blob(Transfer *transfer, const char *key, const char *path, GError **error)
{
    if (blobs_has(transfer->to, key)) {
        add_to(transfer, &transfer->totals->present, 1);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    if (!blobs_get_file(transfer->from, key, path, &cause)) {
        if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND))
            return leave_out(transfer, key);
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    struct stat status = {0};
    stat(path, &status);
    add_to(transfer, &transfer->totals->copied, 1);
    add_to(transfer, &transfer->totals->bytes, status.st_size);
    return blobs_put_file(transfer->to, key, path, BLOB_DERIVED, error);
}

static bool note_key(const BlobInfo *blob, void *keys, GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(keys, g_strdup(blob->key));
    return true;
}

static bool copy_folder(Transfer *transfer, const char *folder, const char *path, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    if (!blobs_walk(transfer->from, folder, note_key, keys, error))
        return false;
    for (guint i = 0; i < keys->len; i++)
        if (!copy_blob(transfer, keys->pdata[i], path, error))
            return false;
    return keys->len || leave_out(transfer, folder);
}

/* NULL at the end, and after a failure. */
static const char *next_key(Transfer *transfer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transfer->lock);
    if (g_get_monotonic_time() - transfer->shown_at > PROGRESS_INTERVAL_US) {
        log_message("copying blobs: %u of %u", transfer->begun, transfer->count);
        transfer->shown_at = g_get_monotonic_time();
    }
    return transfer->failure || transfer->begun == transfer->count ? NULL : transfer->keys[transfer->begun++];
}

static void *copy_some(void *data)
{
    Transfer *transfer = data;
    g_autoptr(GError) error = NULL;
    g_auto(Scratch) scratch = blobs_new_scratch(transfer->to, &error);
    g_autofree char *path = scratch ? g_build_filename(scratch, "blob", NULL) : NULL;
    for (const char *key; !error && (key = next_key(transfer));)
        (garbage_is_folder(key) ? copy_folder : copy_blob)(transfer, key, path, &error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&transfer->lock);
    if (!transfer->failure)
        transfer->failure = g_steal_pointer(&error);
    return NULL;
}

bool blob_transfer(Blobs *from, Blobs *to, char **keys, TransferTotals *totals, GError **error)
{
    Transfer transfer = {from, to, keys, g_strv_length(keys), .shown_at = g_get_monotonic_time(), .totals = totals};
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new("copy", copy_some, &transfer);
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
    if (transfer.failure)
        g_propagate_error(error, transfer.failure);
    /* One sync for all is many times quicker. A copy that a crash damages first fails blobs_has, and is made again. */
    return !transfer.failure && blobs_sync(to, error);
}
