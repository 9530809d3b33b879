/* Blobs as files. Each is written in the scratch folder and then renamed. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "storage/blob_store.h"

enum { COPY_STEP = 1 << 30 };

typedef struct {
    BlobStore store; /* first, so that either pointer is the other */
    char *path;
    GMutex making_folders; /* so that no thread uses a folder that another has made but not yet synced */
} Directory;

static char *path_of(const BlobStore *store, const char *key)
{
    return g_build_filename(((const Directory *)store)->path, key, NULL);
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

static bool put_file(BlobStore *store, const char *key, const char *path, BlobSafety safety, GError **error)
{
    Directory *directory = (Directory *)store;
    g_autofree char *target = path_of(store, key);
    g_autofree char *folder = g_path_get_dirname(target);
    g_mutex_lock(&directory->making_folders);
    bool has_folder = make_folder(folder, error);
    g_mutex_unlock(&directory->making_folders);
    if (!has_folder || (safety == BLOB_DURABLE && !sync_path(path, error)))
        return false;
    if (rename(path, target) != 0)
        return files_fail(error, "write", target);
    return safety != BLOB_DURABLE || sync_path(folder, error);
}

static bool put(BlobStore *store, const char *key, GBytes *bytes, BlobSafety safety, GError **error)
{
    g_autofree char *path = path_of(store, BLOB_SCRATCH_FOLDER "/XXXXXX");
    g_auto(FileDescriptor) fd = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return files_fail(error, "create", path);
    bool stored = files_write(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, error) &&
                  put_file(store, key, path, safety, error);
    if (!stored)
        unlink(path);
    return stored;
}

static bool sync_all(BlobStore *store, GError **error)
{
    const char *path = ((const Directory *)store)->path;
    g_auto(FileDescriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && syncfs(fd) == 0) || files_fail(error, "write", path);
}

static GBytes *get(BlobStore *store, const char *key, GError **error)
{
    g_autofree char *path = path_of(store, key);
    g_autoptr(GError) cause = NULL;
    char *data;
    size_t size;
    if (g_file_get_contents(path, &data, &size, &cause))
        return g_bytes_new_take(data, size);
    if (g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        blob_fail_missing(key, error);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

static bool download(BlobStore *store, const char *key, int fd, const char *path, GError **error)
{
    g_autofree char *source_path = path_of(store, key);
    g_auto(FileDescriptor) source = open(source_path, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return errno == ENOENT ? blob_fail_missing(key, error) : files_fail(error, "read", source_path);
    for (ssize_t copied = 1; copied;) {
        copied = sendfile(fd, source, NULL, COPY_STEP);
        if (copied < 0)
            return files_fail(error, "write", path);
    }
    return true;
}

static bool walk(BlobStore *store, const char *folder, BlobVisitor *visit, void *data, GError **error)
{
    g_autofree char *path = path_of(store, folder);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    if (!listing)
        return errno == ENOENT || errno == ENOTDIR || files_fail(error, "list", path);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *key = g_build_filename(folder, name, NULL);
        g_autofree char *entry = g_build_filename(path, name, NULL);
        struct stat status;
        if (strcmp(key, "lost+found") == 0 || stat(entry, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode)
                ? !walk(store, key, visit, data, error)
                : !visit(&(BlobInfo){key, status.st_size, time(NULL) - status.st_mtime}, data, error))
            return false;
    }
    return true;
}

static bool remove_key(BlobStore *store, const char *key, GError **error)
{
    g_autofree char *path = path_of(store, key);
    files_remove_tree(path);
    return access(path, F_OK) != 0 ||
           error_fail(error, ANNEAL_ERROR_FAILED, "check its permissions", "cannot remove %s", path);
}

static bool tidy(BlobStore *store, GError **error)
{
    g_autofree char *scratch = path_of(store, BLOB_SCRATCH_FOLDER);
    g_autoptr(GDir) listing = g_dir_open(scratch, 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(scratch, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && status.st_mtime < time(NULL) - BLOB_ABANDONED_S)
            files_remove_tree(path);
    }
    return listing != NULL;
}

static void directory_free(BlobStore *store)
{
    g_free(((Directory *)store)->path);
    g_free(store);
}

BlobStore *blob_directory_open(const char *path, GError **error)
{
    g_autofree char *scratch = g_build_filename(path, BLOB_SCRATCH_FOLDER, NULL);
    if (!make_folder(scratch, error))
        return NULL;
    Directory *directory = g_new0(Directory, 1);
    directory->store =
        (BlobStore){put, put_file, get, NULL, download, walk, remove_key, tidy, directory_free, sync_all};
    directory->path = g_strdup(path);
    return &directory->store;
}
