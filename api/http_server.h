/* The HTTP interface that docs/http.md describes. Each connection has a thread, so handlers may block. */
#pragma once

#include "service/service.h"

typedef struct HttpListener HttpListener;

/* Binds HOST:PORT, where port 0 picks a free one. Connections wait there until a server takes it. */
HttpListener *http_listener_new(const char *address, GError **error);
void http_listener_free(HttpListener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpListener, http_listener_free)

const char *http_listener_url(const HttpListener *listener);
bool http_listener_is_loopback(const HttpListener *listener);

typedef struct HttpServer HttpServer;

HttpServer *http_server_start(Service *service, HttpListener *listener, GError **error);
/* Gives requests in progress a few seconds to end. */
void http_server_stop(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_stop)
