/* What a handler reads, and how it answers. A handler that returns true has called one request_reply function. */
#pragma once

#include <microhttpd.h>

#include "service/service.h"
#include "service/upload.h"

typedef struct {
    Service *service;
    struct MHD_Connection *connection;
    bool is_tls;
    Caller caller;     /* its role is 0 until a token is accepted */
    char **parameters; /* the path's parts that the route's pattern leaves open */
    /* The body, as the route takes it: */
    GBytes *body;
    json_t *json;
    Upload *upload;

    unsigned status;
    struct MHD_Response *response;
} Request;

void request_clear(Request *request);
/* An empty body is an empty object. */
bool request_parse_json(Request *request, GError **error);

/* NULL if absent. */
const char *request_header(const Request *request, const char *name);
const char *request_query(const Request *request, const char *name);
/* Refuses parameters that are not among names, which ends with NULL, or that are given twice. */
bool request_check_query(const Request *request, const char *const *names, GError **error);

bool request_accepts_gzip(const Request *request);

/* Takes response. */
void request_reply(Request *request, unsigned status, const char *media_type, struct MHD_Response *response);
/* Takes value, and returns false if it is NULL: `return request_reply_json(request, make(..., error));`. */
bool request_reply_json(Request *request, json_t *value);
void request_reply_bytes(Request *request, unsigned status, const char *media_type, GBytes *bytes);
void request_reply_error(Request *request, const GError *error);
/* After one of those. */
void request_add_header(Request *request, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* For a body that is gzipped if the client accepts that. */
void request_add_encoding(Request *request, bool is_zipped);
