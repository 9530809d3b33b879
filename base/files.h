/* Small file operations that GLib lacks. */
#pragma once

#include "base/error.h"

/* g_auto(FileDescriptor) closes it. Negative means none. */
typedef int FileDescriptor;
void files_close(FileDescriptor *fd);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileDescriptor, files_close)

/* Opens for reading the file that an O_PATH descriptor has found. Returns -1 on failure. */
int files_reopen(int place);

/* Cuts off the " (deleted)" that /proc puts after the path of a file that is gone, and returns path. */
char *files_without_deleted_mark(char *path);

/* Sets *error to "cannot VERB PATH" with errno's text, and returns false. A full disk is ANNEAL_ERROR_UNAVAILABLE. */
bool files_fail(GError **error, const char *verb, const char *path);

/* Writes all of data. path is for the message. */
bool files_write(int fd, const void *data, size_t size, const char *path, GError **error);

/* A text file that a user wrote, without its byte-order mark. Fails unless it is UTF-8. */
char *files_read_text(const char *path, GError **error);

/* Removes what it can of a file or a directory, following no links. */
void files_remove_tree(const char *path);

/* Gives a user's file new contents atomically. A link is followed, and a device or pipe is simply written to. */
bool files_replace(const char *path, const void *data, size_t size, GError **error);
