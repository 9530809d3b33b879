#include "pgo/recording/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_BYTES = 256 << 10, LONGEST_LINE = 1 << 20, LARGEST_HEADER = 64 << 20 };

Input *input_open(const char *path, GError **error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, errno == EACCES ? ANNEAL_ERROR_DENIED : ANNEAL_ERROR_NOT_FOUND,
                  errno == EACCES ? "perf leaves its files readable by their owner alone; chown or chmod it"
                                  : "check the path",
                  "cannot open %s: %s", path, g_strerror(errno));
        return NULL;
    }
    Input *input = g_new(Input, 1);
    *input = (Input){.name = g_strdup(is_stdin ? "standard input" : path),
                     .fd = fd,
                     .buffer = g_malloc0(READ_BYTES + 1),
                     .capacity = READ_BYTES};
    return input;
}

void input_free(Input *input)
{
    close(input->fd);
    g_free(input->name);
    g_free(input->buffer);
    g_free(input);
}

static void fill(Input *input, size_t size)
{
    memmove(input->buffer, input->buffer + input->at, input->filled - input->at);
    input->filled -= input->at;
    input->at = 0;
    if (input->capacity < size) {
        input->capacity = size;
        input->buffer = g_realloc(input->buffer, input->capacity + 1);
    }
    while (input->filled < size && !input->ended) {
        ssize_t got = read(input->fd, input->buffer + input->filled, input->capacity - input->filled);
        if (got < 0 && errno == EINTR)
            continue;
        input->failure = got < 0 ? errno : 0;
        input->ended = got <= 0;
        input->filled += (size_t)MAX(got, 0);
    }
    input->buffer[input->filled] = '\0';
    struct stat file;
    if (input->progress && fstat(input->fd, &file) == 0 && S_ISREG(file.st_mode))
        progress_advance(input->progress, (uint64_t)lseek(input->fd, 0, SEEK_CUR), (uint64_t)file.st_size);
}

Cursor input_peek(Input *input, size_t size)
{
    if (input->filled - input->at < size && !input->ended)
        fill(input, size);
    return cursor_new(input->buffer + input->at, input->filled - input->at);
}

bool input_skip(Input *input, uint64_t size)
{
    while (size > input->filled - input->at) {
        size -= input->filled - input->at;
        input->at = input->filled;
        if (input->ended)
            return false;
        fill(input, 1);
    }
    input->at += size;
    return true;
}

bool input_next_line(Input *input, const char **line, size_t *length)
{
    for (size_t searched = 0;;) {
        Cursor unread = input_peek(input, searched < READ_BYTES ? searched + 1 : LONGEST_LINE);
        size_t size = cursor_remaining(&unread);
        const uint8_t *newline = memchr(unread.at + searched, '\n', size - searched);
        if (newline || input->ended || size >= LONGEST_LINE) {
            *line = (const char *)unread.at;
            *length = newline ? (size_t)(newline + 1 - unread.at) : size;
            input->at += *length;
            return *length > 0;
        }
        searched = size;
    }
}

bool input_seek(Input *input, uint64_t offset)
{
    input->at = input->filled = 0;
    input->ended = lseek(input->fd, (off_t)offset, SEEK_SET) < 0;
    return !input->ended;
}

GBytes *input_read_at(Input *input, uint64_t offset, uint64_t size)
{
    struct stat file;
    if (fstat(input->fd, &file) != 0 || size > LARGEST_HEADER || size > (uint64_t)file.st_size)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    if (pread(input->fd, bytes, size, (off_t)offset) != (ssize_t)size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
