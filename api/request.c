#include "api/request.h"

#include <string.h>

#include "base/http_error.h"

enum { RETRY_AFTER_S = 2 };

void request_clear(Request *request)
{
    g_strfreev(request->parameters);
    g_bytes_unref(request->body);
    json_decref(request->json);
    upload_free(request->upload);
    g_clear_pointer(&request->response, MHD_destroy_response);
}

bool request_parse_json(Request *request, GError **error)
{
    size_t size;
    const char *text = g_bytes_get_data(request->body, &size);
    json_error_t problem;
    request->json = size ? json_loadb(text, size, JSON_REJECT_DUPLICATES, &problem) : json_object();
    return request->json ||
           error_fail(error, ANNEAL_ERROR_USAGE, "send a JSON object", "the body is not JSON: %s", problem.text);
}

const char *request_header(const Request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_query(const Request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

typedef struct {
    const Request *request;
    const char *const *names;
    const char *stray;
} QueryCheck;

static enum MHD_Result check_parameter(void *data, enum MHD_ValueKind kind G_GNUC_UNUSED, const char *name,
                                       const char *value)
{
    QueryCheck *check = data;
    if (!g_strv_contains(check->names, name) || request_query(check->request, name) != value)
        check->stray = name;
    return MHD_YES;
}

bool request_check_query(const Request *request, const char *const *names, GError **error)
{
    QueryCheck check = {request, names, NULL};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, check_parameter, &check);
    if (!check.stray)
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)names);
    g_autofree char *remedy = g_strconcat("give at most one each of ", known, NULL);
    return error_fail(error, ANNEAL_ERROR_USAGE, remedy, "the query parameter '%s' is unknown or repeated",
                      check.stray);
}

void request_reply(Request *request, unsigned status, const char *media_type, struct MHD_Response *response)
{
    g_clear_pointer(&request->response, MHD_destroy_response);
    request->status = status;
    request->response = response;
    if (media_type) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    }
}

static void unref_bytes(void *bytes)
{
    g_bytes_unref(bytes);
}

void request_reply_bytes(Request *request, unsigned status, const char *media_type, GBytes *bytes)
{
    request_reply(request, status, media_type,
                  MHD_create_response_from_buffer_with_free_callback_cls(
                      g_bytes_get_size(bytes), (void *)g_bytes_get_data(bytes, NULL), unref_bytes, g_bytes_ref(bytes)));
}

static void reply_line(Request *request, unsigned status, const char *json)
{
    char *line = g_strconcat(json, "\n", NULL);
    g_autoptr(GBytes) bytes = g_bytes_new_take(line, strlen(line));
    request_reply_bytes(request, status, "application/json", bytes);
}

bool request_reply_json(Request *request, json_t *value)
{
    if (!value)
        return false;
    g_autofree char *text = json_dumps(value, JSON_REAL_PRECISION(9));
    json_decref(value);
    reply_line(request, MHD_HTTP_OK, text);
    return true;
}

void request_reply_error(Request *request, const GError *error)
{
    bool lacks_token = g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_DENIED) && !request->caller.role;
    g_autofree char *text = http_error_encode(error);
    reply_line(request, lacks_token ? MHD_HTTP_UNAUTHORIZED : http_error_status(error), text);
    if (lacks_token)
        request_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (request->status == MHD_HTTP_SERVICE_UNAVAILABLE || request->status == MHD_HTTP_TOO_MANY_REQUESTS)
        request_add_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "%d", RETRY_AFTER_S);
}

void request_add_header(Request *request, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *value = g_strdup_vprintf(format, args);
    va_end(args);
    MHD_add_response_header(request->response, name, value);
}

bool request_accepts_gzip(const Request *request)
{
    const char *accepted = request_header(request, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    return accepted && g_regex_match_simple("\\bgzip\\b(?! *; *q=0[.0]* *(,|$))", accepted, G_REGEX_RAW, 0);
}

void request_add_encoding(Request *request, bool is_zipped)
{
    request_add_header(request, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    if (is_zipped)
        request_add_header(request, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
}
