#include "api/http_server.h"

#include "api/exchange.h"
#include "base/files.h"

enum {
    CONNECTION_MEMORY = 64 << 10, /* for a request's headers, and for buffers */
    CLOSING_CONNECTIONS = 256,    /* beyond the limit: those that were ended, or are about to hear 429 */
    DRAIN_S = 20,                 /* together within the 30 s that service managers commonly allow */
    GIVING_UP_S = 5,
    DRAIN_POLL_US = 10000,
};

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-SHA1"

struct HttpServer {
    Exchanges exchanges;
    struct MHD_Daemon *daemon;
    Certificate *certificate; /* the listener's */
};

/* Runs on the thread that accepts connections. */
static void on_connection(void *data, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = data;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_clear_pointer(state, connection_remove);
        return;
    }
    *state = connections_add(server->exchanges.connections,
                             MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if (server->certificate)
        certificate_apply(server->certificate,
                          MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session);
}

static struct MHD_Daemon *start_daemon(HttpServer *server, HttpListener *listener)
{
    const HttpConfig *config = listener->config;
    char *chain = server->certificate ? certificate_first_chain(server->certificate) : NULL;
    char *key = server->certificate ? certificate_first_key(server->certificate) : NULL;
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, g_steal_fd(&listener->socket), NULL},
        {MHD_OPTION_CONNECTION_LIMIT, config->max_connections + CLOSING_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, MIN(config->timeout_s, INT32_MAX), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        /* Plain HTTP's options end here. */
        {chain ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, chain},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (chain ? MHD_USE_TLS : 0);
    return MHD_start_daemon(flags, 0, NULL, NULL, exchange_advance, &server->exchanges, MHD_OPTION_NOTIFY_COMPLETED,
                            exchange_end, &server->exchanges, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

HttpServer *http_server_start(Service *service, HttpListener *listener, GError **error)
{
    g_autoptr(HttpServer) server = g_new0(HttpServer, 1);
    server->exchanges = (Exchanges){service, listener->config, connections_new(listener->config),
                                    .rates = rates_new(listener->config->requests_per_s)};
    server->certificate = listener->certificate;
    server->daemon = start_daemon(server, listener);
    if (!server->daemon) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libmicrohttpd");
        return NULL;
    }
    return g_steal_pointer(&server);
}

static void await_requests(const HttpServer *server, int64_t seconds)
{
    const int64_t until = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    do /* at least once, for a connection that was accepted a moment ago */
        g_usleep(DRAIN_POLL_US);
    while (server->exchanges.in_progress && g_get_monotonic_time() < until);
}

/* New connections are refused, while the requests that have begun may finish. */
static void drain(HttpServer *server)
{
    service_begin_drain(server->exchanges.service);
    g_auto(FileDescriptor) listening = MHD_quiesce_daemon(server->daemon);
    shutdown(listening, SHUT_RDWR);
    await_requests(server, DRAIN_S);
    service_begin_stop(server->exchanges.service);
    await_requests(server, GIVING_UP_S);
    MHD_stop_daemon(server->daemon);
}

void http_server_stop(HttpServer *server)
{
    if (server->daemon)
        drain(server);
    connections_free(server->exchanges.connections);
    rates_free(server->exchanges.rates);
    g_free(server);
}
