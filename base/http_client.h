/* Requests to an Anneal server, shared by `anneal` and `anneal-sampler`. A client keeps its connection open and
 * belongs to one thread at a time.
 *
 * Any reply but 2xx and 304 becomes a GError with the server's cause and remedy. ANNEAL_ERROR_UNAVAILABLE means
 * that the same request may succeed later, ANNEAL_ERROR_DENIED that the token was refused. */
#pragma once

#include <stdint.h>

#include "base/json.h"

#define HTTP_DEFAULT_ADDRESS "127.0.0.1:7460"

bool http_host_is_loopback(const char *host);

/* Where a field is not set, ANNEAL_SERVER, ANNEAL_TOKEN, ANNEAL_CA_FILE or ANNEAL_ALLOW_PLAIN_HTTP stands in. */
typedef struct {
    char *server, *token_file, *ca_file;
    gboolean allows_plain_http;
} HttpClientOptions;

void http_client_options_clear(HttpClientOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HttpClientOptions, http_client_options_clear)

/* --server, --token-file and the rest, parsed into options. Suits g_option_context_set_main_group. */
GOptionGroup *http_client_option_group(HttpClientOptions *options);

typedef struct HttpClient HttpClient;

/* Makes no connection yet. */
HttpClient *http_client_new(const HttpClientOptions *options, GError **error);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

/* The server's URL, for messages. */
const char *http_client_server(const HttpClient *client);
/* The seconds that the last reply's Retry-After asked for; 0 if it had none. */
unsigned http_client_retry_after(const HttpClient *client);

typedef struct {
    const char *method; /* NULL means GET */
    const char *path;   /* with its query, already escaped */
    /* The body: at most one of these. */
    GBytes *bytes;
    const json_t *json;
    const char *file;

    const char *if_none_match; /* an entity tag, without quotes */
    unsigned patience_s;       /* how long the server may stay silent; 0 means 30 */
    void (*progress)(uint64_t sent, uint64_t total, void *data);
    void *progress_data;
} HttpRequest;

/* Returns the reply's body, which is empty for 304. */
GBytes *http_client_send(HttpClient *client, const HttpRequest *request, GError **error);
/* The same, for a reply that is a JSON object. */
json_t *http_client_send_json(HttpClient *client, const HttpRequest *request, GError **error);
/* Of the last reply. The header is NULL if absent, and valid until the next call on this client. */
unsigned http_client_status(const HttpClient *client);
const char *http_client_header(const HttpClient *client, const char *name);

/* GET /v1/whoami: is the server there, and does it take the token? */
bool http_client_check(HttpClient *client, GError **error);
/* POST /v1/batches. True once the encoded batch is durable; sending it twice is harmless. */
bool http_client_post_batch(HttpClient *client, GBytes *batch, GError **error);

/* Adds name=value, escaped, to a path's query; a NULL value adds nothing. */
void http_query_add(GString *path, const char *name, const char *value);
