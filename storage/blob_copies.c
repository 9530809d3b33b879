#include "storage/blob_copies.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct BlobCopies {
    char *directory;
    int64_t budget;
    GMutex lock;
    int64_t bytes; /* negative until they have been counted */
};

typedef struct {
    char *path;
    int64_t bytes, used_at;
} Copy;

BlobCopies *blob_copies_new(const char *directory, int64_t budget_bytes)
{
    BlobCopies *copies = g_new(BlobCopies, 1);
    *copies = (BlobCopies){.directory = g_strdup(directory), .budget = budget_bytes, .bytes = -1};
    return copies;
}

void blob_copies_free(BlobCopies *copies)
{
    if (!copies)
        return;
    g_free(copies->directory);
    g_free(copies);
}

static char *path_of(const BlobCopies *copies, const char *key)
{
    g_autofree char *name = g_strdelimit(g_strdup(key), "/", '+');
    return g_build_filename(copies->directory, name, NULL);
}

int blob_copies_open(BlobCopies *copies, const char *key)
{
    g_autofree char *path = path_of(copies, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        futimens(fd, NULL);
    return fd;
}

static int newest_first(const void *left, const void *right)
{
    const Copy *a = left, *b = right;
    return (a->used_at < b->used_at) - (a->used_at > b->used_at);
}

/* Keeps the most recently used that fit. What is mapped stays readable after it is removed. */
static void trim(BlobCopies *copies, int64_t room)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Copy));
    g_autoptr(GDir) listing = g_dir_open(copies->directory, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(copies->directory, name, NULL);
        struct stat status;
        if (stat(path, &status) == 0)
            g_array_append_vals(found, &(Copy){g_steal_pointer(&path), status.st_size, status.st_mtime}, 1);
    }
    g_array_sort(found, newest_first);
    copies->bytes = 0;
    for (guint i = 0; i < found->len; i++) {
        const Copy *copy = &g_array_index(found, Copy, i);
        if (copies->bytes + copy->bytes <= room)
            copies->bytes += copy->bytes;
        else
            unlink(copy->path);
        g_free(copy->path);
    }
}

/* At most half of the space that would be free without them, on the disk that holds path. */
static int64_t room_for(const BlobCopies *copies, const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0)
        return copies->budget;
    return MIN(copies->budget, ((int64_t)(disk.f_bavail * disk.f_frsize) + copies->bytes) / 2);
}

void blob_copies_add(BlobCopies *copies, const char *key, const char *path, int64_t bytes)
{
    g_autofree char *target = path_of(copies, key);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&copies->lock);
    const int64_t room = room_for(copies, path);
    /* A quarter is freed at a time, so that the directory is seldom listed. */
    if (copies->bytes < 0 || copies->bytes + bytes > room)
        trim(copies, room / 4 * 3 - bytes);
    if (g_mkdir_with_parents(copies->directory, 0700) == 0 && rename(path, target) == 0)
        copies->bytes += bytes;
}
