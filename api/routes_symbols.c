#include <string.h>

#include "api/routes.h"
#include "service/debug_store.h"
#include "service/fetch.h"
#include "symbolizer/sym_printer.h"

enum { FETCH_PATIENCE_S = 60, INPUT_STEP = 8 << 10, OUTPUT_STEP = 64 << 10 };

/* The reply can be hundreds of times the request, so it is written as the client reads it. */
typedef struct {
    HeldIndex *held;
    SymPrinter *printer;
    GBytes *input;
    size_t input_done;
    GString *output;
    size_t output_done;
} Answers;

static void answers_free(void *data)
{
    Answers *answers = data;
    sym_printer_free(answers->printer);
    held_index_release(answers->held);
    g_bytes_unref(answers->input);
    g_string_free(answers->output, TRUE);
    g_free(answers);
}

/* Returns false at the end of the input. */
static bool answer_more(Answers *answers)
{
    size_t size;
    const char *text = g_bytes_get_data(answers->input, &size);
    size_t begin = answers->input_done, end = MIN(begin + INPUT_STEP, size);
    if (begin == size)
        return false;
    const char *newline = memchr(text + end, '\n', size - end);
    answers->input_done = newline ? (size_t)(newline + 1 - text) : size;
    answers->output_done = 0;
    sym_printer_append_lines(answers->printer, text + begin, answers->input_done - begin,
                             g_string_truncate(answers->output, 0));
    return true;
}

static ssize_t read_answers(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t room)
{
    Answers *answers = data;
    size_t filled = 0;
    while (filled < room && (answers->output_done < answers->output->len || answer_more(answers))) {
        size_t size = MIN(room - filled, answers->output->len - answers->output_done);
        memcpy(buffer + filled, answers->output->str + answers->output_done, size);
        answers->output_done += size;
        filled += size;
    }
    return filled ? (ssize_t)filled : (ssize_t)MHD_CONTENT_READER_END_OF_STREAM;
}

typedef struct {
    SymPrintOptions options;
    GError *error;
} OptionsReader;

static enum MHD_Result read_option(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                   const char *value)
{
    OptionsReader *reader = data;
    return strcmp(name, "build_id") == 0 ||
                   sym_print_options_set(&reader->options, name, value ? value : "1", &reader->error)
               ? MHD_YES
               : MHD_NO;
}

/* Makes sure that debuginfod has had its chance at a build of which we have nothing. */
static bool await_build(const Request *request, const char *text, BuildIdHex *hex, GError **error)
{
    BuildId id;
    if (!text)
        return error_fail(error, ANNEAL_ERROR_USAGE, "add ?build_id=HEX", "the request names no build");
    if (!build_id_parse(&id, text, error))
        return false;
    *hex = build_id_hex(&id);
    return fetch_if_absent(request->service, hex->text, caller_scope(&request->caller), FETCH_PATIENCE_S, error);
}

bool route_symbolize(Request *request, GError **error)
{
    OptionsReader reader = {0};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, read_option, &reader);
    if (reader.error) {
        g_propagate_error(error, reader.error);
        return false;
    }
    BuildIdHex id;
    HeldIndex *held;
    int scope = caller_scope(&request->caller);
    if (!await_build(request, request_query(request, "build_id"), &id, error) ||
        !debug_store_open(request->service, id.text, scope, &held, error))
        return false;
    if (!held) {
        fetch_explain(request->service, id.text, scope, error);
        return false;
    }
    Answers *answers = g_new(Answers, 1);
    *answers = (Answers){.held = held,
                         .printer = sym_printer_new(held->index, &reader.options),
                         .input = g_bytes_ref(request->body),
                         .output = g_string_new(NULL)};
    request_reply(
        request, MHD_HTTP_OK,
        reader.options.style == SYM_STYLE_JSON ? "application/x-ndjson" : "text/plain; charset=utf-8",
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, OUTPUT_STEP, read_answers, answers, answers_free));
    return true;
}

static bool reply_with_file(Request *request, const char *kind, GError **error)
{
    BuildIdHex id;
    if (!await_build(request, request->parameters[0], &id, error))
        return false;
    g_autoptr(GBytes) file =
        debug_store_read_file(request->service, id.text, caller_scope(&request->caller), kind, error);
    if (!file)
        return false;
    request_reply_bytes(request, MHD_HTTP_OK, "application/octet-stream", file);
    request_add_header(request, "X-DEBUGINFOD-SIZE", "%zu", g_bytes_get_size(file));
    return true;
}

bool route_debuginfo(Request *request, GError **error)
{
    return reply_with_file(request, "debuginfo", error);
}

bool route_executable(Request *request, GError **error)
{
    return reply_with_file(request, "executable", error);
}
