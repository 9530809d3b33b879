#include "storage/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "storage/blob_copies.h"
#include "storage/blob_seal.h"
#include "storage/blob_store.h"
#include "storage/random_id.h"

#define COPIES_BUDGET (INT64_C(16) << 30)

struct Blobs {
    BlobStore *store;
    char *location;
    char *scratch;
    BlobCopies *copies; /* NULL for a directory, whose files are mapped where they lie */
    bool (*may_remove)(void *data);
    void *guard_data;
};

bool blob_fail_missing(const char *key, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, NULL, "the blob store has no %s", key);
}

Blobs *blobs_open(const char *location, const char *own_directory, GError **error)
{
    g_autoptr(Blobs) blobs = g_new0(Blobs, 1);
    const bool is_url = location && strstr(location, "://");
    g_autofree char *directory = g_canonicalize_filename(location && !is_url ? location : own_directory, NULL);
    blobs->location = g_strdup(is_url ? location : directory);
    blobs->scratch = g_build_filename(directory, BLOB_SCRATCH_FOLDER, NULL);
    blobs->store = is_url ? blob_bucket_open(location, error) : blob_directory_open(directory, error);
    if (!blobs->store)
        return NULL;
    if (is_url) {
        g_autofree char *copies = g_build_filename(directory, "copies", NULL);
        blobs->copies = blob_copies_new(copies, COPIES_BUDGET);
        g_mkdir_with_parents(blobs->scratch, 0700);
    }
    return g_steal_pointer(&blobs);
}

void blobs_free(Blobs *blobs)
{
    if (!blobs)
        return;
    if (blobs->store)
        blobs->store->free(blobs->store);
    blob_copies_free(blobs->copies);
    g_free(blobs->location);
    g_free(blobs->scratch);
    g_free(blobs);
}

const char *blobs_location(const Blobs *blobs)
{
    return blobs->location;
}

/* Writing */

char *blobs_new_key(const char *folder)
{
    g_autofree char *id = random_id(BLOB_ID_DIGITS);
    return g_strconcat(folder, "/", id, NULL);
}

bool blobs_put(Blobs *blobs, const char *key, GBytes *bytes, BlobSafety safety, GError **error)
{
    g_autoptr(GBytes) sealed = blob_seal(bytes);
    return blobs->store->put(blobs->store, key, sealed, safety, error);
}

bool blobs_put_file(Blobs *blobs, const char *key, const char *path, BlobSafety safety, GError **error)
{
    return blob_seal_file(path, error) && blobs->store->put_file(blobs->store, key, path, safety, error);
}

bool blobs_sync(Blobs *blobs, GError **error)
{
    return !blobs->store->sync || blobs->store->sync(blobs->store, error);
}

/* Reading */

GBytes *blobs_get(Blobs *blobs, const char *key, GError **error)
{
    g_autoptr(GBytes) sealed = blobs->store->get(blobs->store, key, error);
    return sealed ? blob_unseal(sealed, key, error) : NULL;
}

/* Returns the open file, checked and still sealed, or -1. */
static int download(Blobs *blobs, const char *key, const char *path, uint64_t *size, GError **error)
{
    g_auto(FileDescriptor) fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool is_whole = (fd >= 0 || files_fail(error, "create", path)) &&
                    blobs->store->download(blobs->store, key, fd, path, error) && blob_check_file(fd, key, size, error);
    return is_whole ? g_steal_fd(&fd) : -1;
}

bool blobs_get_file(Blobs *blobs, const char *key, const char *path, GError **error)
{
    uint64_t size;
    g_auto(FileDescriptor) fd = download(blobs, key, path, &size, error);
    return fd >= 0 && (ftruncate(fd, (off_t)size) == 0 || files_fail(error, "write", path));
}

static int open_in_place(Blobs *blobs, const char *key, uint64_t *size, GError **error)
{
    g_autofree char *path = g_build_filename(blobs->location, key, NULL);
    g_auto(FileDescriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_whole = fd >= 0           ? blob_check_file(fd, key, size, error)
                    : errno == ENOENT ? blob_fail_missing(key, error)
                                      : files_fail(error, "read", path);
    return is_whole ? g_steal_fd(&fd) : -1;
}

static int open_copy(Blobs *blobs, const char *key, uint64_t *size, GError **error)
{
    g_auto(FileDescriptor) earlier = blob_copies_open(blobs->copies, key);
    if (earlier >= 0 && blob_check_file(earlier, key, size, NULL))
        return g_steal_fd(&earlier);
    g_auto(Scratch) scratch = blobs_new_scratch(blobs, error);
    g_autofree char *path = scratch ? g_build_filename(scratch, "copy", NULL) : NULL;
    int fd = path ? download(blobs, key, path, size, error) : -1;
    if (fd >= 0)
        blob_copies_add(blobs->copies, key, path, (int64_t)*size);
    return fd;
}

GBytes *blobs_map(Blobs *blobs, const char *key, GError **error)
{
    uint64_t size = 0;
    g_auto(FileDescriptor) fd =
        blobs->copies ? open_copy(blobs, key, &size, error) : open_in_place(blobs, key, &size, error);
    g_autoptr(GMappedFile) file = fd >= 0 ? g_mapped_file_new_from_fd(fd, FALSE, error) : NULL;
    g_autoptr(GBytes) sealed = file ? g_mapped_file_get_bytes(file) : NULL;
    return sealed ? g_bytes_new_from_bytes(sealed, 0, size) : NULL;
}

bool blobs_has(Blobs *blobs, const char *key)
{
    if (blobs->store->has)
        return blobs->store->has(blobs->store, key);
    uint64_t size;
    g_auto(FileDescriptor) fd = open_in_place(blobs, key, &size, NULL);
    return fd >= 0;
}

bool blobs_walk(Blobs *blobs, const char *folder, BlobVisitor *visit, void *data, GError **error)
{
    return blobs->store->walk(blobs->store, folder, visit, data, error);
}

/* Removing */

bool blobs_remove_checked(Blobs *blobs, const char *key, GError **error)
{
    return blobs->store->remove(blobs->store, key, error);
}

void blobs_remove(Blobs *blobs, const char *key)
{
    if (!blobs->may_remove || blobs->may_remove(blobs->guard_data))
        blobs_remove_checked(blobs, key, NULL);
}

void blobs_guard_removal(Blobs *blobs, bool (*may_remove)(void *data), void *data)
{
    blobs->may_remove = may_remove;
    blobs->guard_data = data;
}

typedef struct {
    Blobs *blobs;
    int64_t seconds;
} Expiry;

static bool remove_if_old(const BlobInfo *blob, void *data, GError **error)
{
    const Expiry *expiry = data;
    return blob->age_s <= expiry->seconds || blobs_remove_checked(expiry->blobs, blob->key, error);
}

void blobs_expire(Blobs *blobs, const char *folder, int64_t seconds)
{
    blobs_walk(blobs, folder, remove_if_old, &(Expiry){blobs, seconds}, NULL);
}

bool blobs_tidy(Blobs *blobs, GError **error)
{
    return blobs->store->tidy(blobs->store, error);
}

/* Scratch files */

Scratch blobs_new_scratch(Blobs *blobs, GError **error)
{
    g_autofree char *path = g_build_filename(blobs->scratch, "XXXXXX", NULL);
    if (!g_mkdtemp(path)) {
        files_fail(error, "create", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}

void scratch_free(Scratch scratch)
{
    files_remove_tree(scratch);
    g_free(scratch);
}

void blobs_clear_scratch(const char *own_directory)
{
    g_autofree char *scratch = g_build_filename(own_directory, BLOB_SCRATCH_FOLDER, NULL);
    files_remove_tree(scratch);
}
