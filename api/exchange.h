/* One request, from its headers to the end of its reply. */
#pragma once

#include <stdatomic.h>

#include "api/connections.h"
#include "api/rates.h"
#include "api/request.h"

/* What all requests share. */
typedef struct {
    Service *service;
    const HttpConfig *config;
    Connections *connections;
    Rates *rates;
    atomic_int in_progress;
    _Atomic int64_t body_memory;
} Exchanges;

/* libmicrohttpd's callbacks. data is the Exchanges. */
enum MHD_Result exchange_advance(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *piece, size_t *piece_size, void **state);
void exchange_end(void *data, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why);
