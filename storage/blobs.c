#include "storage/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

struct Blobs {
    char *directory;
    GMutex making_folders; /* so that no thread uses a folder that another has made but not yet synced */
};

char *blobs_local_path(Blobs *blobs, const char *key)
{
    return g_build_filename(blobs->directory, key, NULL);
}

static bool sync_path(const char *path, GError **error)
{
    g_auto(FileDescriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || files_fail(error, "write", path);
}

static bool make_folder(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (!make_folder(parent, error))
        return false;
    if (mkdir(path, 0700) != 0 && errno != EEXIST)
        return files_fail(error, "create", path);
    return sync_path(parent, error);
}

Blobs *blobs_open(const char *directory, GError **error)
{
    g_autoptr(Blobs) blobs = g_new0(Blobs, 1);
    blobs->directory = g_canonicalize_filename(directory, NULL);
    g_autofree char *scratch = blobs_local_path(blobs, BLOBS_SCRATCH_FOLDER);
    return make_folder(scratch, error) ? g_steal_pointer(&blobs) : NULL;
}

void blobs_free(Blobs *blobs)
{
    if (!blobs)
        return;
    g_free(blobs->directory);
    g_free(blobs);
}

bool blobs_put_file(Blobs *blobs, const char *key, const char *path, BlobSafety safety, GError **error)
{
    g_autofree char *target = blobs_local_path(blobs, key);
    g_autofree char *folder = g_path_get_dirname(target);
    g_mutex_lock(&blobs->making_folders);
    bool has_folder = make_folder(folder, error);
    g_mutex_unlock(&blobs->making_folders);
    if (!has_folder || (safety == BLOB_DURABLE && !sync_path(path, error)))
        return false;
    if (rename(path, target) != 0)
        return files_fail(error, "write", target);
    return safety != BLOB_DURABLE || sync_path(folder, error);
}

bool blobs_put(Blobs *blobs, const char *key, GBytes *bytes, BlobSafety safety, GError **error)
{
    g_autofree char *path = blobs_local_path(blobs, BLOBS_SCRATCH_FOLDER "/XXXXXX");
    g_auto(FileDescriptor) fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return files_fail(error, "create", path);
    bool stored = files_write(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, error) &&
                  blobs_put_file(blobs, key, path, safety, error);
    if (!stored)
        unlink(path);
    return stored;
}

static bool fail_missing(const char *key, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, NULL, "the blob store has no %s", key);
}

GBytes *blobs_get(Blobs *blobs, const char *key, GError **error)
{
    g_autofree char *path = blobs_local_path(blobs, key);
    g_autoptr(GError) cause = NULL;
    char *data;
    size_t size;
    if (g_file_get_contents(path, &data, &size, &cause))
        return g_bytes_new_take(data, size);
    if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        fail_missing(key, error);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

bool blobs_get_file(Blobs *blobs, const char *key, const char *path, GError **error)
{
    g_autofree char *source = blobs_local_path(blobs, key);
    if (link(source, path) == 0)
        return true;
    return errno == ENOENT ? fail_missing(key, error) : files_fail(error, "link", source);
}

void blobs_remove(Blobs *blobs, const char *key)
{
    g_autofree char *path = blobs_local_path(blobs, key);
    files_remove_tree(path);
}

void blobs_expire(Blobs *blobs, const char *folder, int64_t seconds)
{
    g_autofree char *directory = blobs_local_path(blobs, folder);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - seconds)
            files_remove_tree(path);
    }
}

Scratch blobs_new_scratch(Blobs *blobs, GError **error)
{
    g_autofree char *path = blobs_local_path(blobs, BLOBS_SCRATCH_FOLDER "/XXXXXX");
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
