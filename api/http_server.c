#include "api/http_server.h"

#include <errno.h>
#include <netdb.h>
#include <stdatomic.h>
#include <string.h>

#include "api/routes.h"
#include "base/files.h"
#include "base/http_client.h"
#include "base/log.h"

enum {
    MAX_CONNECTIONS = 4096,
    IDLE_TIMEOUT_S = 30,
    CONNECTION_MEMORY = 128 << 10,
    MAX_DISCARDED_BYTES = 64 << 20,
    DRAIN_US = 5 * G_USEC_PER_SEC,
    DRAIN_POLL_US = 10000,
};

struct HttpListener {
    int socket;
    char *url;
    bool is_loopback;
};

struct HttpServer {
    Service *service;
    struct MHD_Daemon *daemon;
    atomic_int requests;
};

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

static AddressList *resolve(const char *address, GError **error)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    AddressList *found = NULL;
    if (g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) && port >= 0) {
        g_autofree char *service = g_strdup_printf("%d", port);
        if (getaddrinfo(host, service, &(AddressList){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV},
                        &found) == 0)
            return found;
    }
    error_set(error, ANNEAL_ERROR_USAGE, "write it like " HTTP_DEFAULT_ADDRESS " or [::1]:7460",
              "cannot listen on '%s'", address);
    return NULL;
}

static void describe_socket(HttpListener *listener)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener->socket, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    listener->url = g_strdup_printf(strchr(host, ':') ? "http://[%s]:%s" : "http://%s:%s", host, port);
    listener->is_loopback = g_str_has_prefix(host, "127.") || strcmp(host, "::1") == 0;
}

HttpListener *http_listener_new(const char *address, GError **error)
{
    g_autoptr(AddressList) found = resolve(address, error);
    if (!found)
        return NULL;
    g_auto(FileDescriptor) fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_set(error, ANNEAL_ERROR_FAILED, "choose another address with --listen", "cannot listen on %s: %s",
                  address, g_strerror(errno));
        return NULL;
    }
    HttpListener *listener = g_new0(HttpListener, 1);
    listener->socket = g_steal_fd(&fd);
    describe_socket(listener);
    return listener;
}

void http_listener_free(HttpListener *listener)
{
    files_close(&listener->socket);
    g_free(listener->url);
    g_free(listener);
}

const char *http_listener_url(const HttpListener *listener)
{
    return listener->url;
}

bool http_listener_is_loopback(const HttpListener *listener)
{
    return listener->is_loopback;
}

/* One request and its progress. After a failure the rest of the body is discarded, since libmicrohttpd can answer
 * only before it or after it. */
typedef struct {
    Request request;
    const Route *route;
    GByteArray *body;
    uint64_t received, discarded;
    GError *failure;
} Exchange;

static bool authorize(Request *request, const Route *route, GError **error)
{
    if (route->roles == ROUTE_OPEN)
        return true;
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || g_ascii_strncasecmp(header, scheme, strlen(scheme)) != 0)
        return error_fail(error, ANNEAL_ERROR_DENIED, "send the header 'Authorization: Bearer TOKEN'",
                          "the request has no token");
    if (!service_authenticate(request->service, header + strlen(scheme), &request->caller, error))
        return false;
    return (request->caller.role & (route->roles | ROLE_ADMIN)) ||
           error_fail(error, ANNEAL_ERROR_DENIED, "use a token with another role",
                      "a token of the role '%s' may not do this", role_name(request->caller.role));
}

static bool check_size(const Route *route, uint64_t bytes, GError **error)
{
    if (bytes <= route->max_bytes)
        return true;
    return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "send it in smaller parts",
                      "the body is over the limit of %" G_GUINT64_FORMAT " bytes for %s", route->max_bytes,
                      route->pattern);
}

static uint64_t announced_size(const Request *request)
{
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? g_ascii_strtoull(length, NULL, 10) : 0;
}

static bool begin(Exchange *exchange, const char *method, const char *path, GError **error)
{
    Request *request = &exchange->request;
    exchange->route = routes_match(method, path, &request->parameters, error);
    if (!exchange->route || !authorize(request, exchange->route, error) ||
        !check_size(exchange->route, announced_size(request), error))
        return false;
    if (exchange->route->body == BODY_FILE) {
        request->upload = upload_begin(request->service, error);
        return request->upload != NULL;
    }
    exchange->body = g_byte_array_new();
    return true;
}

static bool receive(Exchange *exchange, const char *data, size_t size, GError **error)
{
    exchange->received += size;
    if (!check_size(exchange->route, exchange->received, error))
        return false;
    if (exchange->request.upload)
        return upload_write(exchange->request.upload, data, size, error);
    g_byte_array_append(exchange->body, (const guint8 *)data, size);
    return true;
}

static bool handle(Exchange *exchange, GError **error)
{
    Request *request = &exchange->request;
    if (exchange->body)
        request->body = g_byte_array_free_to_bytes(g_steal_pointer(&exchange->body));
    return (exchange->route->body != BODY_JSON || request_parse_json(request, error)) &&
           exchange->route->handle(request, error);
}

static enum MHD_Result respond(Exchange *exchange, const char *method, const char *path)
{
    Request *request = &exchange->request;
    if (exchange->failure) {
        request_reply_error(request, exchange->failure);
        if (request->status == MHD_HTTP_INTERNAL_SERVER_ERROR)
            log_message("%s %s: %s", method, path, exchange->failure->message);
    }
    return MHD_queue_response(request->connection, request->status, request->response);
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *piece, size_t *piece_size,
                                  void **state)
{
    HttpServer *server = data;
    Exchange *exchange = *state;
    if (!exchange) {
        exchange = *state = g_new0(Exchange, 1);
        exchange->request = (Request){.service = server->service, .connection = connection};
        server->requests++;
        /* A client that is already sending would see a reset in place of an early answer. */
        if (!begin(exchange, method, path, &exchange->failure) &&
            (request_header(&exchange->request, MHD_HTTP_HEADER_EXPECT) ||
             announced_size(&exchange->request) > MAX_DISCARDED_BYTES))
            return respond(exchange, method, path);
        return MHD_YES;
    }
    if (*piece_size) {
        if (exchange->failure || !receive(exchange, piece, *piece_size, &exchange->failure))
            exchange->discarded += *piece_size;
        *piece_size = 0;
        return exchange->discarded > MAX_DISCARDED_BYTES ? MHD_NO : MHD_YES;
    }
    if (!exchange->failure)
        handle(exchange, &exchange->failure);
    return respond(exchange, method, path);
}

static void on_completed(void *data, struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                         enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    HttpServer *server = data;
    Exchange *exchange = g_steal_pointer(state);
    if (!exchange)
        return;
    request_clear(&exchange->request);
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    g_clear_error(&exchange->failure);
    g_free(exchange);
    server->requests--;
}

HttpServer *http_server_start(Service *service, HttpListener *listener, GError **error)
{
    g_autofree HttpServer *server = g_new0(HttpServer, 1);
    server->service = service;
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, g_steal_fd(&listener->socket), MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libmicrohttpd");
        return NULL;
    }
    return g_steal_pointer(&server);
}

void http_server_stop(HttpServer *server)
{
    g_auto(FileDescriptor) listening G_GNUC_UNUSED = MHD_quiesce_daemon(server->daemon);
    for (int waited = 0; server->requests && waited < DRAIN_US; waited += DRAIN_POLL_US)
        g_usleep(DRAIN_POLL_US);
    MHD_stop_daemon(server->daemon);
    g_free(server);
}
