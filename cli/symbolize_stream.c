#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/symbolize.h"

/* Room for a path and an address. */
enum { MAX_LINE_BYTES = 16384 };

typedef struct {
    GString *parts[SYMBOLIZE_PARTS];
} Output;

static Output output_new(void)
{
    Output output;
    for (size_t i = 0; i < SYMBOLIZE_PARTS; i++)
        output.parts[i] = g_string_new(NULL);
    return output;
}

static void output_clear(Output *output)
{
    for (size_t i = 0; i < SYMBOLIZE_PARTS; i++)
        g_string_free(output->parts[i], TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

static bool print(GString *out, GError **error)
{
    for (size_t done = 0; done < out->len;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, out->str + done, out->len - done));
        if (written < 0)
            return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "could not write the output: %s", g_strerror(errno));
        done += (size_t)written;
    }
    g_string_truncate(out, 0);
    return true;
}

/* To llvm-symbolizer "4011a0" is no address and "401100" is decimal, which is easily missed. */
static void warn_of_bare_hex(const char *lines, size_t length, SymStyle style)
{
    for (SymRequest request, as_hex; sym_request_next(&request, &lines, &length, style);) {
        const char *word = request.word;
        size_t word_length = request.word_length;
        if (request.has_address || !sym_request_next(&as_hex, &word, &word_length, SYM_STYLE_ADDR2LINE) ||
            !as_hex.has_address)
            continue;
        log_message("'%.*s' is not an address; write 0x before hexadecimal ones, or give --addr2line",
                    (int)request.word_length, request.word);
        return;
    }
}

static bool answer_arguments(const SymbolizeOptions *options, SymbolizeFunc *answer, void *data, GError **error)
{
    g_autofree char *lines = g_strjoinv("\n", options->requests);
    g_auto(Output) output = output_new();
    warn_of_bare_hex(lines, strlen(lines), options->print.style);
    if (!answer(data, lines, strlen(lines), output.parts, error))
        return false;
    GString *out = output.parts[0];
    for (size_t i = 1; i < SYMBOLIZE_PARTS; i++)
        g_string_append(out, output.parts[i]->str);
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

bool symbolize_stream(const SymbolizeOptions *options, size_t chunk_bytes, SymbolizeFunc *answer, void *data,
                      GError **error)
{
    if (options->requests)
        return answer_arguments(options, answer, data, error);
    g_autofree char *input = g_malloc(MAX_LINE_BYTES + chunk_bytes);
    g_auto(Output) output = output_new();
    size_t held = 0;
    for (bool is_first = true, at_end = false; !at_end;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, input + held, chunk_bytes));
        if (got < 0)
            return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "could not read the input: %s", g_strerror(errno));
        at_end = got == 0;
        held += (size_t)got;
        end_lines_with_newlines(input, held);
        const char *last = memrchr(input, '\n', held);
        size_t whole = at_end ? held : last ? (size_t)(last + 1 - input) : 0;
        if (!check_input(input, held, held - whole, error))
            return false;
        if (whole == 0)
            continue;
        if (is_first)
            warn_of_bare_hex(input, MIN(whole, MAX_LINE_BYTES), options->print.style);
        is_first = false;
        if (!answer(data, input, whole, output.parts, error))
            return false;
        for (size_t i = 0; i < SYMBOLIZE_PARTS; i++) {
            if (!print(output.parts[i], error))
                return false;
        }
        held -= whole;
        memmove(input, input + whole, held);
    }
    return true;
}
