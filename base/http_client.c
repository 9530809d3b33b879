#include "base/http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/http_error.h"

enum { CONNECT_TIMEOUT_S = 10, DEFAULT_PATIENCE_S = 30, MAX_REPLY_BYTES = 1 << 30, MAX_TOKEN_BYTES = 256 };

#define TOKEN_REMEDY                                                                                                   \
    "set ANNEAL_TOKEN or pass --token-file; the server's first token is admin.token in its --data directory"

typedef struct curl_slist HeaderList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeaderList, curl_slist_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

struct HttpClient {
    CURL *curl;
    char *server; /* no trailing slash */
    char *token;
    char *ca_file; /* NULL for the system's authorities */
    bool is_loopback;
    char failure[CURL_ERROR_SIZE];
};

void http_client_options_clear(HttpClientOptions *options)
{
    g_free(options->server);
    g_free(options->token_file);
    g_free(options->ca_file);
}

GOptionGroup *http_client_option_group(HttpClientOptions *options)
{
    const GOptionEntry entries[] = {
        {"server", 0, 0, G_OPTION_ARG_STRING, &options->server,
         "The server (default: $ANNEAL_SERVER, else http://" HTTP_DEFAULT_ADDRESS ")", "URL"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &options->token_file,
         "A file holding the token (default: the token in $ANNEAL_TOKEN)", "FILE"},
        {"ca-file", 0, 0, G_OPTION_ARG_FILENAME, &options->ca_file,
         "The authority that signed the server's certificate (default: $ANNEAL_CA_FILE, else the system's)", "FILE"},
        {"allow-plain-http", 0, 0, G_OPTION_ARG_NONE, &options->allows_plain_http,
         "Send the token unencrypted beyond loopback (or ANNEAL_ALLOW_PLAIN_HTTP=1)", NULL},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *group = g_option_group_new("server", "Server options:", "Show the server options", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

bool http_host_is_loopback(const char *host)
{
    struct in_addr address;
    return g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/* Without a scheme, loopback gets plain HTTP and any other host TLS. */
static bool set_server(HttpClient *client, const char *text, bool allows_plain_http, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text ? text : ""));
    const char *given = *stripped ? stripped : HTTP_DEFAULT_ADDRESS;
    if (strstr(given, " #") || strstr(given, "\t#"))
        return error_fail(error, ANNEAL_ERROR_USAGE, "in a file of variables, a comment needs a line of its own",
                          "'%s' is not a server's URL", given);
    bool has_scheme = strstr(given, "://");
    g_autofree char *url = g_strconcat(has_scheme ? "" : "https://", given, NULL);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)))
        return error_fail(error, ANNEAL_ERROR_USAGE, "write it like http://" HTTP_DEFAULT_ADDRESS,
                          "'%s' is not a server's URL", given);
    if (g_uri_get_userinfo(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_fail(error, ANNEAL_ERROR_USAGE, "a token goes in ANNEAL_TOKEN or --token-file",
                          "the server's URL can have no user, password or query");

    client->is_loopback = http_host_is_loopback(host);
    client->server = client->is_loopback && !has_scheme ? g_strconcat("http://", given, NULL) : g_strdup(url);
    while (g_str_has_suffix(client->server, "/"))
        *strrchr(client->server, '/') = '\0';
    return client->is_loopback || allows_plain_http || strcmp(g_uri_get_scheme(uri), "https") == 0 ||
           error_fail(error, ANNEAL_ERROR_USAGE,
                      "use https://, or on a network that you trust pass --allow-plain-http or set "
                      "ANNEAL_ALLOW_PLAIN_HTTP=1",
                      "plain HTTP to %s would send the token unencrypted", host);
}

static bool set_ca_file(HttpClient *client, const char *path, GError **error)
{
    client->ca_file = path && *path ? g_strdup(path) : NULL;
    return !client->ca_file || access(path, R_OK) == 0 || files_fail(error, "read the authority's certificate", path);
}

static bool set_token(HttpClient *client, const char *file, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = file ? files_read_text(file, &cause) : g_strdup(g_getenv("ANNEAL_TOKEN"));
    if (cause)
        return error_fail(error, ANNEAL_ERROR_DENIED, error_remedy(cause), "%s", cause->message);
    if (!text || (!file && !*text))
        return error_fail(error, ANNEAL_ERROR_DENIED, TOKEN_REMEDY, "the server needs a token, and none was given");
    if (!file && g_file_test(text, G_FILE_TEST_IS_REGULAR))
        return error_fail(error, ANNEAL_ERROR_DENIED, "set it to what the file holds, or pass --token-file",
                          "ANNEAL_TOKEN is the name of a file");

    client->token = g_strstrip(g_steal_pointer(&text));
    size_t length = strspn(client->token, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-._~+/=");
    if (!length || length > MAX_TOKEN_BYTES || client->token[length])
        return error_fail(error, ANNEAL_ERROR_DENIED, TOKEN_REMEDY, "%s does not hold just one token",
                          file ? file : "ANNEAL_TOKEN");
    return true;
}

static bool is_switched_on(const char *value)
{
    g_autofree char *word = g_strstrip(g_ascii_strdown(value ? value : "", -1));
    return g_strv_contains((const char *[]){"1", "true", "yes", "on", NULL}, word);
}

HttpClient *http_client_new(const HttpClientOptions *options, GError **error)
{
    g_autoptr(HttpClient) client = g_new0(HttpClient, 1);
    bool allows_plain_http = options->allows_plain_http || is_switched_on(g_getenv("ANNEAL_ALLOW_PLAIN_HTTP"));
    if (!set_server(client, options->server ? options->server : g_getenv("ANNEAL_SERVER"), allows_plain_http, error) ||
        !set_ca_file(client, options->ca_file ? options->ca_file : g_getenv("ANNEAL_CA_FILE"), error) ||
        !set_token(client, options->token_file, error))
        return NULL;
    client->curl = curl_easy_init();
    if (!client->curl) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libcurl");
        return NULL;
    }
    return g_steal_pointer(&client);
}

void http_client_free(HttpClient *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    g_free(client->server);
    g_free(client->token);
    g_free(client->ca_file);
    g_free(client);
}

const char *http_client_server(const HttpClient *client)
{
    return client->server;
}

unsigned http_client_retry_after(const HttpClient *client)
{
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    return (unsigned)CLAMP(seconds, 0, G_MAXINT);
}

unsigned http_client_status(const HttpClient *client)
{
    long status = 0;
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    return (unsigned)status;
}

const char *http_client_header(const HttpClient *client, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(client->curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

static size_t on_reply_data(char *data, size_t size, size_t count, void *reply_data)
{
    GByteArray *reply = reply_data;
    if (size * count > MAX_REPLY_BYTES - reply->len)
        return 0;
    g_byte_array_append(reply, (const guint8 *)data, size * count);
    return size * count;
}

static int on_progress(void *data, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED, curl_off_t to_send,
                       curl_off_t sent)
{
    const HttpRequest *request = data;
    if (request->progress)
        request->progress((uint64_t)sent, (uint64_t)to_send, request->progress_data);
    return 0;
}

static void prepare(HttpClient *client, const HttpRequest *request, GByteArray *reply)
{
    CURL *curl = client->curl;
    g_autofree char *url = g_strconcat(client->server, request->path, NULL);
    client->failure[0] = '\0';
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "anneal/" ANNEAL_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->token);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     (long)(request->patience_s ? request->patience_s : DEFAULT_PATIENCE_S));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, request);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    if (client->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    /* A proxy cannot reach our loopback, and should not see the token. */
    if (client->is_loopback)
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
}

static HeaderList *make_headers(const HttpRequest *request)
{
    HeaderList *headers = curl_slist_append(NULL, request->json ? "Content-Type: application/json"
                                                                : "Content-Type: application/octet-stream");
    if (request->if_none_match) {
        g_autofree char *line = g_strdup_printf("If-None-Match: \"%s\"", request->if_none_match);
        headers = curl_slist_append(headers, line);
    }
    return headers;
}

static void attach_memory(CURL *curl, const char *data, size_t size)
{
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, data ? data : "");
}

static FILE *attach_file(CURL *curl, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0) {
        error_set(error, ANNEAL_ERROR_INVALID, "check the path", "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, file);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)status.st_size);
    return g_steal_pointer(&file);
}

static void set_transport_error(const HttpClient *client, CURLcode result, GError **error)
{
    const char *cause = client->failure[0] ? client->failure : curl_easy_strerror(result);
    if (result == CURLE_SSL_CACERT_BADFILE && client->ca_file)
        error_set(error, ANNEAL_ERROR_DENIED,
                  "give the authority's certificate as PEM, in lines that end in LF or CRLF", "%s holds no certificate",
                  client->ca_file);
    else if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        error_set(error, ANNEAL_ERROR_DENIED,
                  "use the host name in its certificate, and give the authority that signed it as --ca-file or "
                  "ANNEAL_CA_FILE",
                  "cannot trust the server at %s: %s", client->server, cause);
    else if (result == CURLE_SSL_CONNECT_ERROR || result == CURLE_GOT_NOTHING)
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "check that the URL has https:// just if the server has --tls-cert",
                  "cannot reach the server at %s: %s", client->server, cause);
    else
        error_set(error, ANNEAL_ERROR_UNAVAILABLE,
                  "start `anneal server`, or point ANNEAL_SERVER or --server at a running one",
                  "cannot reach the server at %s: %s", client->server, cause);
}

GBytes *http_client_send(HttpClient *client, const HttpRequest *request, GError **error)
{
    g_autoptr(GByteArray) reply = g_byte_array_new();
    g_autoptr(HeaderList) headers = make_headers(request);
    g_autofree char *json = request->json ? json_dumps(request->json, JSON_COMPACT) : NULL;
    prepare(client, request, reply);
    curl_easy_setopt(client->curl, CURLOPT_HTTPHEADER, headers);
    if (json)
        attach_memory(client->curl, json, strlen(json));
    if (request->bytes)
        attach_memory(client->curl, g_bytes_get_data(request->bytes, NULL), g_bytes_get_size(request->bytes));
    g_autoptr(FILE) file = request->file ? attach_file(client->curl, request->file, error) : NULL;
    if (request->file && !file)
        return NULL;

    CURLcode result = curl_easy_perform(client->curl);
    if (result != CURLE_OK) {
        set_transport_error(client, result, error);
        return NULL;
    }
    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(g_steal_pointer(&reply));
    unsigned status = http_client_status(client);
    if (status / 100 != 2 && status != 304) {
        http_error_decode(client->server, status, body, error);
        return NULL;
    }
    return g_steal_pointer(&body);
}

json_t *http_client_send_json(HttpClient *client, const HttpRequest *request, GError **error)
{
    g_autoptr(GBytes) body = http_client_send(client, request, error);
    if (!body)
        return NULL;
    g_autoptr(json_t) reply = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0, NULL);
    if (!json_is_object(reply)) {
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "check that ANNEAL_SERVER or --server names an Anneal server",
                  "the reply from %s is not Anneal's", client->server);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

bool http_client_check(HttpClient *client, GError **error)
{
    g_autoptr(json_t) reply = http_client_send_json(client, &(HttpRequest){.path = "/v1/whoami"}, error);
    return reply != NULL;
}

bool http_client_post_batch(HttpClient *client, GBytes *batch, GError **error)
{
    const HttpRequest request = {.method = "POST", .path = "/v1/batches", .bytes = batch};
    g_autoptr(json_t) reply = http_client_send_json(client, &request, error);
    if (reply && !json_is_true(json_object_get(reply, "stored")))
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE,
                          "check that ANNEAL_SERVER or --server names an Anneal server",
                          "%s did not acknowledge the batch", client->server);
    return reply != NULL;
}

void http_query_add(GString *path, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, value, NULL, FALSE);
}
