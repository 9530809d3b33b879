/* The HTTP interface that docs/http.md describes. Each connection has a thread, so handlers may block. */
#pragma once

#include "api/listener.h"
#include "service/service.h"

typedef struct HttpServer HttpServer;

/* Takes the listener's socket, and borrows the rest of it. */
HttpServer *http_server_start(Service *service, HttpListener *listener, GError **error);
/* Gives requests in progress a few seconds to end. */
void http_server_stop(HttpServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpServer, http_server_stop)
