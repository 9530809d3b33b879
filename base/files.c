#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void files_close(FileDescriptor *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int files_reopen(int place)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", place);
    return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* or a lease on it would make us wait */
}

char *files_without_deleted_mark(char *path)
{
    static const char mark[] = " (deleted)";
    if (g_str_has_suffix(path, mark))
        path[strlen(path) - strlen(mark)] = '\0';
    return path;
}

bool files_fail(GError **error, const char *verb, const char *path)
{
    int cause = errno;
    bool is_full = cause == ENOSPC || cause == EDQUOT;
    return error_fail(error, is_full ? ANNEAL_ERROR_UNAVAILABLE : ANNEAL_ERROR_FAILED,
                      is_full ? "free some space on that disk" : "check the path and its permissions",
                      "cannot %s %s: %s", verb, path, g_strerror(cause));
}

char *files_read_text(const char *path, GError **error)
{
    static const char mark[] = "\xef\xbb\xbf";
    g_autofree char *text = NULL;
    size_t size;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &text, &size, &cause))
        error_set(error, ANNEAL_ERROR_INVALID, "check the path and its permissions", "%s", cause->message);
    else if (!g_utf8_validate_len(text, size, NULL))
        error_set(error, ANNEAL_ERROR_INVALID, "save it as UTF-8", "%s is not UTF-8 text", path);
    else
        return g_strdup(g_str_has_prefix(text, mark) ? text + sizeof mark - 1 : text);
    return NULL;
}

bool files_write(int fd, const void *data, size_t size, const char *path, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return files_fail(error, "write", path);
        done += (size_t)MAX(written, 0);
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

void files_remove_tree(const char *path)
{
    enum { OPEN_DIRECTORIES = 8 };
    nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

bool files_replace(const char *path, const void *data, size_t size, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_auto(FileDescriptor) fd = open(path, O_WRONLY | O_CLOEXEC);
        return fd >= 0 ? files_write(fd, data, size, path, error) : files_fail(error, "write", path);
    }
    g_autofree char *target = realpath(path, NULL);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(target ? target : path, size ? data : "", (gssize)size,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0666, &cause) ||
           error_fail(error, ANNEAL_ERROR_FAILED, "check the path and its permissions", "cannot write %s: %s", path,
                      cause->message);
}
