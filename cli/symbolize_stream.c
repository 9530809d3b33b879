#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/symbolize.h"
#include "symbolizer/parallel.h"

/* Room for a path and an address. */
enum { MAX_LINE_BYTES = 16384 };

static bool print(GString *out, GError **error)
{
    bool is_written = files_write(STDOUT_FILENO, out->str, out->len, "the output", error);
    g_string_truncate(out, 0);
    return is_written;
}

/* Every line gets an answer, which programs on a pipe rely on. But to llvm-symbolizer "4011a0" is no address and
 * "401100" is decimal, which a person easily misses. Returns whether it warned. */
static bool warn_of_non_address(const char *lines, size_t length, SymStyle style)
{
    /* addr2line's callers send "," to mark the end of an answer. */
    while (length > 0 && style != SYM_STYLE_ADDR2LINE) {
        const char *newline = length > 2 && lines[0] == '0' && lines[1] == 'x' ? memchr(lines, '\n', length) : NULL;
        SymRequest request;
        if (newline) {
            length -= (size_t)(newline + 1 - lines);
            lines = newline + 1;
        } else if (sym_request_next(&request, &lines, &length, style) && !request.has_address) {
            log_message("'%.*s' is not an address, so such lines are answered with ??; %s",
                        (int)MIN(request.word_length, 100), request.word,
                        request.word_length ? "write 0x before hexadecimal ones" : "leave out empty lines");
            return true;
        }
    }
    return false;
}

static bool answer_arguments(const SymbolizeOptions *options, const Answerer *answerer, GError **error)
{
    g_autofree char *lines = g_strjoinv("\n", options->requests);
    g_autoptr(GString) out = g_string_new(NULL);
    warn_of_non_address(lines, strlen(lines), options->print.style);
    if (!answerer->answer(answerer->data, 0, lines, strlen(lines), out, error))
        return false;
    /* llvm-symbolizer answers its arguments with one array. */
    if (options->print.style == SYM_STYLE_JSON && out->len > 0) {
        g_strdelimit(g_string_prepend_c(g_string_truncate(out, out->len - 1), '[')->str, "\n", ',');
        g_string_append(out, "]\n");
    }
    return print(out, error);
}

static bool check_input(const char *input, size_t length, size_t unanswered, GError **error)
{
    if (memchr(input, '\0', length))
        return error_fail(error, ANNEAL_ERROR_INVALID, "give UTF-8 text with an address a line",
                          "the input holds NUL bytes, as UTF-16 text or a binary file does");
    if (unanswered > MAX_LINE_BYTES)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "give one address a line",
                          "a line of the input is longer than %d bytes", MAX_LINE_BYTES);
    return true;
}

/* Spreadsheets on old Macs end lines with a lone carriage return. One that ends the input may yet get its newline. */
static void end_lines_with_newlines(char *input, size_t length)
{
    for (char *at = input, *end = input + length; (at = memchr(at, '\r', (size_t)(end - at))); at++) {
        if (at + 1 < end && at[1] != '\n')
            *at = '\n';
    }
}

/* Each thread takes a numbered chunk of input, answers it, and waits for its turn to print. */
typedef struct {
    const SymbolizeOptions *options;
    const Answerer *answerer;

    GMutex input_lock;
    GString *unanswered; /* the start of a line that was read with the last chunk */
    uint64_t chunks_taken;
    bool is_input_over, has_warned;

    GMutex output_lock;
    GCond turn_passed;
    uint64_t chunks_printed;
    GError *error;
} Stream;

/* Leaves lines empty at the end of the input. */
static bool read_lines(Stream *stream, GString *lines, GError **error)
{
    g_string_assign(lines, stream->unanswered->str);
    size_t whole = 0;
    for (ssize_t got = 1; whole == 0 && got > 0;) {
        size_t held = lines->len, room = stream->answerer->chunk_bytes;
        got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, g_string_set_size(lines, held + room)->str + held, room));
        if (got < 0)
            return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "could not read the input: %s", g_strerror(errno));
        g_string_truncate(lines, held + (size_t)got);
        stream->is_input_over = got == 0;
        end_lines_with_newlines(lines->str, lines->len);
        const char *last = memrchr(lines->str, '\n', lines->len);
        whole = got == 0 ? lines->len : last ? (size_t)(last + 1 - lines->str) : 0;
        if (!check_input(lines->str, lines->len, lines->len - whole, error))
            return false;
    }
    g_string_assign(stream->unanswered, lines->str + whole);
    g_string_truncate(lines, whole);
    return true;
}

/* False if there is no more input. A chunk that comes with an error still has a turn. */
static bool take_chunk(Stream *stream, GString *lines, uint64_t *number, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->input_lock);
    if (stream->is_input_over)
        return false;
    *number = stream->chunks_taken++;
    if (!read_lines(stream, lines, error))
        stream->is_input_over = true;
    else if (!stream->has_warned)
        stream->has_warned = warn_of_non_address(lines->str, lines->len, stream->options->print.style);
    return true;
}

/* Takes error. False once any chunk has failed. */
static bool print_in_turn(Stream *stream, uint64_t number, GString *out, GError *error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->output_lock);
    while (stream->chunks_printed != number)
        g_cond_wait(&stream->turn_passed, &stream->output_lock);
    if (stream->error)
        g_clear_error(&error);
    else if (error)
        stream->error = error;
    else
        print(out, &stream->error);
    stream->chunks_printed++;
    g_cond_broadcast(&stream->turn_passed);
    return !stream->error;
}

static void answer_chunks(void *data, G_GNUC_UNUSED size_t job, unsigned worker)
{
    Stream *stream = data;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    uint64_t number;
    for (GError *error = NULL; take_chunk(stream, lines, &number, &error);) {
        if (!error && lines->len > 0)
            stream->answerer->answer(stream->answerer->data, worker, lines->str, lines->len, out, &error);
        if (!print_in_turn(stream, number, out, error))
            return;
    }
}

bool symbolize_stream(const SymbolizeOptions *options, const Answerer *answerer, GError **error)
{
    if (options->requests)
        return answer_arguments(options, answerer, error);
    g_autoptr(GString) unanswered = g_string_new(NULL);
    Stream stream = {.options = options, .answerer = answerer, .unanswered = unanswered};
    parallel_run(answerer->threads, answerer->threads, answer_chunks, &stream);
    if (stream.error)
        g_propagate_error(error, stream.error);
    return !stream.error;
}
