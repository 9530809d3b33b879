#include "api/exchange.h"

#include <netdb.h>
#include <string.h>

#include "api/auth.h"
#include "base/log.h"
#include "base/metrics.h"
#include "service/replica.h"

enum {
    MAX_DISCARDED_BYTES = 64 << 20,
    JSON_VALUE_MEMORY = 160, /* what jansson takes for one, at most */
    /* With more open than this, samplers keep none open: each has a thread, and a fleet has thousands. */
    ROOMY_CONNECTIONS = 256,
};

METRIC(http_requests_total, METRIC_COUNTER, "Requests answered", "method", "route", "status")
METRIC(http_request_duration_seconds, METRIC_DURATION, "From a request's headers to its reply's", "method", "route")
METRIC(http_request_bytes_total, METRIC_COUNTER, "Bytes in the bodies of requests")

/* After a failure the rest of the body is discarded, since libmicrohttpd can answer only before it or after it. */
typedef struct {
    Request request;
    Exchanges *shared;
    Connection *connection;
    const char *method, *path;
    int64_t began_us;
    const Route *route;
    GByteArray *body;
    uint64_t received, discarded;
    int64_t memory; /* its part of body_memory */
    GError *failure;
} Exchange;

/* Limits */

static bool check_size(const Route *route, uint64_t bytes, GError **error)
{
    if (bytes <= route->max_bytes)
        return true;
    return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "send it in smaller parts",
                      "the body is over the limit of %" G_GUINT64_FORMAT " bytes for %s", route->max_bytes,
                      route->pattern);
}

static bool check_memory(const Exchange *exchange, int64_t own, int64_t in_all, GError **error)
{
    int64_t limit = exchange->shared->config->request_memory;
    if (own > limit)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "send it in smaller parts",
                          "reading the body would take more than the server's --request-memory");
    return !own || in_all <= limit ||
           error_fail(error, ANNEAL_ERROR_BUSY, "try again", "other requests fill the server's --request-memory");
}

static bool take_memory(Exchange *exchange, int64_t bytes, GError **error)
{
    /* What could never fit is not counted even for a moment, or it would turn other requests away. */
    if (!check_memory(exchange, exchange->memory + bytes, 0, error))
        return false;
    exchange->memory += bytes;
    return check_memory(exchange, exchange->memory, exchange->shared->body_memory += bytes, error);
}

static void drop_body(Exchange *exchange)
{
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    g_clear_pointer(&exchange->request.body, g_bytes_unref);
    g_clear_pointer(&exchange->request.json, json_decref);
    exchange->shared->body_memory -= exchange->memory;
    exchange->memory = 0;
}

/* Three bytes of JSON can take hundreds once parsed. */
static int64_t json_memory(const GByteArray *text)
{
    int64_t values = 0;
    for (guint i = 0; i < text->len; i++)
        values += text->data[i] == ',' || text->data[i] == '[' || text->data[i] == '{' || text->data[i] == ':';
    return text->len + values * JSON_VALUE_MEMORY;
}

static bool check_load(const Exchange *exchange, GError **error)
{
    const Exchanges *shared = exchange->shared;
    unsigned roles = exchange->route->roles;
    if (roles == ROUTE_OPEN)
        return true;
    if (connections_count(shared->connections) > shared->config->max_connections)
        return error_fail(error, ANNEAL_ERROR_BUSY, "try again", "all of the server's --max-connections are at work");
    return (roles & ROUTE_ANY_RATE) || rates_admit(shared->rates, exchange->request.caller.token_id, error);
}

/* Every replica says how it is, and who a token's holder is. */
static bool check_duty(const Exchange *exchange, GError **error)
{
    unsigned roles = exchange->route->roles;
    if (roles == ROUTE_OPEN || (roles & ROUTE_IN_OUTAGE) || exchange->route->handle == route_whoami)
        return true;
    return replica_check_duty(exchange->shared->service, roles & ROLE_SAMPLER ? DUTY_INGEST : DUTY_QUERIES, error);
}

/* The steps */

static uint64_t announced_size(const Request *request)
{
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? g_ascii_strtoull(length, NULL, 10) : 0;
}

static bool begin(Exchange *exchange, GError **error)
{
    Request *request = &exchange->request;
    uint64_t size = announced_size(request);
    exchange->route = routes_match(exchange->method, exchange->path, &request->parameters, error);
    if (!exchange->route || !auth_admit(request, exchange->route, error) || !check_duty(exchange, error) ||
        !check_load(exchange, error) || !check_size(exchange->route, size, error))
        return false;
    if (exchange->route->body == BODY_FILE) {
        request->upload = upload_begin(request->service, error);
        return request->upload != NULL;
    }
    exchange->body = g_byte_array_new();
    /* Memory is taken only as the body arrives, so that a mere promise holds none. */
    return check_memory(exchange, (int64_t)size, exchange->shared->body_memory + (int64_t)size, error);
}

static bool receive(Exchange *exchange, const char *data, size_t size, GError **error)
{
    exchange->received += size;
    if (exchange->request.caller.role)
        connection_note_receiving(exchange->connection, size);
    if (!check_size(exchange->route, exchange->received, error))
        return false;
    if (exchange->request.upload)
        return upload_write(exchange->request.upload, data, size, error);
    if (!take_memory(exchange, (int64_t)size, error))
        return false;
    g_byte_array_append(exchange->body, (const guint8 *)data, size);
    return true;
}

static bool handle(Exchange *exchange, GError **error)
{
    Request *request = &exchange->request;
    bool is_json = exchange->route->body == BODY_JSON;
    if (is_json && !take_memory(exchange, json_memory(exchange->body), error))
        return false;
    if (exchange->body)
        request->body = g_byte_array_free_to_bytes(g_steal_pointer(&exchange->body));
    connection_note_working(exchange->connection);
    return (!is_json || request_parse_json(request, error)) && exchange->route->handle(request, error);
}

/* The query is left out, since a client may have put anything there. */
static void log_request(const Exchange *exchange, double seconds)
{
    const Request *request = &exchange->request;
    char peer[NI_MAXHOST] = "";
    getnameinfo(MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                sizeof(struct sockaddr_in6), peer, sizeof peer, NULL, 0, NI_NUMERICHOST);
    const Route *route = exchange->route;
    json_t *fields =
        json_pack("{s:s, s:s?, s:s?, s:i, s:f, s:I, s:s}", "event", "request", "method", route ? route->method : NULL,
                  "route", route ? route->pattern : NULL, "status", request->status, "seconds", seconds, "bytes",
                  (json_int_t)exchange->received, "peer", peer);
    if (request->caller.role)
        json_object_set_new(fields, "token_id", json_integer(request->caller.token_id));
    log_event(request->status == MHD_HTTP_INTERNAL_SERVER_ERROR ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO, fields,
              "%.10s %.300s from %s: %u%s%.500s", exchange->method, exchange->path, peer, request->status,
              exchange->failure ? ", " : "", exchange->failure ? exchange->failure->message : "");
}

static void account(const Exchange *exchange)
{
    const Route *route = exchange->route;
    const char *method = route ? route->method : "", *pattern = route ? route->pattern : "";
    double seconds = (double)(g_get_monotonic_time() - exchange->began_us) / G_USEC_PER_SEC;
    char status[12];
    g_snprintf(status, sizeof status, "%u", exchange->request.status);
    metric_add(&http_requests_total, 1, method, pattern, status);
    metric_add(&http_request_duration_seconds, seconds, method, pattern);
    if (exchange->received)
        metric_add(&http_request_bytes_total, (double)exchange->received);
    if (exchange->shared->config->logs_requests || exchange->request.status == MHD_HTTP_INTERNAL_SERVER_ERROR)
        log_request(exchange, seconds);
}

static enum MHD_Result respond(Exchange *exchange)
{
    Request *request = &exchange->request;
    if (exchange->failure) {
        drop_body(exchange); /* before the client can try again */
        request_reply_error(request, exchange->failure);
    }
    if (service_is_draining(request->service) || (exchange->route && (exchange->route->roles & ROLE_SAMPLER) &&
                                                  connections_count(exchange->shared->connections) > ROOMY_CONNECTIONS))
        request_add_header(request, MHD_HTTP_HEADER_CONNECTION, "close");
    /* Only those with a token may take their time over the reply. */
    if (!request->caller.role)
        connection_note_waiting(exchange->connection);
    account(exchange);
    return MHD_queue_response(request->connection, request->status, request->response);
}

static Exchange *exchange_new(Exchanges *shared, struct MHD_Connection *connection, const char *method,
                              const char *path)
{
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .request = {shared->service, connection, .is_tls = shared->config->certificate_file != NULL},
        .shared = shared,
        .connection = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .method = method,
        .path = path,
        .began_us = g_get_monotonic_time(),
    };
    shared->in_progress++;
    return exchange;
}

enum MHD_Result exchange_advance(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version G_GNUC_UNUSED, const char *piece, size_t *piece_size, void **state)
{
    Exchange *exchange = *state;
    if (!exchange) {
        exchange = *state = exchange_new(data, connection, method, path);
        const Request *request = &exchange->request;
        bool is_admitted = begin(exchange, &exchange->failure);
        if (request->caller.role)
            connection_note_receiving(exchange->connection, 0);
        /* A client that is already sending would see a reset in place of an early answer. */
        bool answers_early =
            request_header(request, MHD_HTTP_HEADER_EXPECT) || announced_size(request) > MAX_DISCARDED_BYTES;
        return !is_admitted && answers_early ? respond(exchange) : MHD_YES;
    }
    if (*piece_size) {
        if (exchange->failure || !receive(exchange, piece, *piece_size, &exchange->failure)) {
            exchange->discarded += *piece_size;
            drop_body(exchange);
        }
        *piece_size = 0;
        return exchange->discarded > MAX_DISCARDED_BYTES ? MHD_NO : MHD_YES;
    }
    if (!exchange->failure)
        handle(exchange, &exchange->failure);
    return respond(exchange);
}

void exchange_end(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                  enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    Exchanges *shared = data;
    Exchange *exchange = g_steal_pointer(state);
    if (!exchange)
        return;
    connection_note_waiting(exchange->connection);
    drop_body(exchange);
    request_clear(&exchange->request);
    g_clear_error(&exchange->failure);
    g_free(exchange);
    shared->in_progress--;
}
