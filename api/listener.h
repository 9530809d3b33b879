/* The socket and the certificate, which are checked before the service starts. */
#pragma once

#include <stdint.h>

#include "api/certificate.h"

typedef struct {
    const char *address; /* HOST:PORT, where port 0 picks a free one */
    const char *certificate_file, *key_file;
    bool allows_plain_http; /* beyond loopback */
    int64_t max_connections;
    int64_t request_memory; /* bytes, for all bodies together */
    int64_t timeout_s;
    int64_t requests_per_s; /* of one token */
    bool logs_requests;
} HttpConfig;

typedef struct {
    const HttpConfig *config;
    int socket;
    char *url;
    Certificate *certificate; /* NULL for plain HTTP */
} HttpListener;

/* Borrows config. Connections wait at the socket until a server takes it. */
HttpListener *http_listener_new(const HttpConfig *config, GError **error);
void http_listener_free(HttpListener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpListener, http_listener_free)
