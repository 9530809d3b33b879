/* A file or pipe, read through a window that is only as large as the longest record. */
#pragma once

#include "base/cursor.h"
#include "base/progress.h"

typedef struct {
    char *name; /* for messages */
    int fd;
    int failure; /* the errno of a failed read; the input then appears to end */
    bool ended;
    uint8_t *buffer;
    size_t capacity, at, filled;
    Progress *progress; /* borrowed; may be NULL */
} Input;

/* "-" is standard input. */
Input *input_open(const char *path, GError **error);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The unread bytes: at least size of them, unless the input ends first. Valid until the next peek. */
Cursor input_peek(Input *input, size_t size);
/* Returns false if the input ends first. */
bool input_skip(Input *input, uint64_t size);

/* Sets *line to the next line, with its newline if it has one. Past 1 MiB, the rest counts as another line.
 * The byte after a line with no newline can be read, and is NUL. */
bool input_next_line(Input *input, const char **line, size_t *length);

/* These two work on files only. */
bool input_seek(Input *input, uint64_t offset);
/* NULL if the file does not have those bytes, or they are too many to be a header. */
GBytes *input_read_at(Input *input, uint64_t offset, uint64_t size);
