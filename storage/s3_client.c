#include "storage/s3_client.h"

#include <curl/curl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/metrics.h"
#include "storage/blob_store.h"
#include "storage/s3_settings.h"
#include "storage/s3_xml.h"

enum {
    CONNECT_TIMEOUT_S = 5,
    SILENCE_S = 20,
    ATTEMPTS = 3,
    FIRST_PAUSE_US = 25000,
    MAX_IDLE_HANDLES = 32,
    MAX_REPLY_BYTES = 1 << 30,
    MD5_BYTES = 16,
};

METRIC(s3_request_duration_seconds, METRIC_DURATION, "Requests to S3, with their retries", "method", "result")

typedef struct curl_slist HeaderList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeaderList, curl_slist_free_all)

struct S3Client {
    S3Place place;
    GAsyncQueue *idle;      /* libcurl handles, each with its open connection */
    _Atomic int64_t skew_s; /* the store's clock less ours */
};

/* One attempt at a request. */
typedef struct {
    const S3Request *request;
    CURL *curl;
    GByteArray *reply;
    GError *write_failure;
    char message[CURL_ERROR_SIZE];
} Transfer;

S3Client *s3_client_new(const char *url, GError **error)
{
    S3Client *client = g_new0(S3Client, 1);
    client->idle = g_async_queue_new_full(curl_easy_cleanup);
    if (!s3_place_parse(url, &client->place, error))
        g_clear_pointer(&client, s3_client_free);
    return client;
}

void s3_client_free(S3Client *client)
{
    g_async_queue_unref(client->idle);
    s3_place_clear(&client->place);
    g_free(client);
}

const char *s3_client_prefix(const S3Client *client)
{
    return client->place.prefix;
}

int64_t s3_client_now(const S3Client *client)
{
    return time(NULL) + client->skew_s;
}

static long status_of(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static const char *header_of(CURL *curl, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value : NULL;
}

static size_t on_reply_data(char *data, size_t size G_GNUC_UNUSED, size_t count, void *transfer_data)
{
    Transfer *transfer = transfer_data;
    const S3Request *request = transfer->request;
    if (request->path && status_of(transfer->curl) / 100 == 2)
        return files_write(request->fd, data, count, request->path, &transfer->write_failure) ? count : 0;
    if (count > MAX_REPLY_BYTES - transfer->reply->len)
        return 0;
    g_byte_array_append(transfer->reply, (const guint8 *)data, count);
    return count;
}

static HeaderList *add_header(HeaderList *headers, const char *name, const char *value)
{
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    return line ? curl_slist_append(headers, line) : headers;
}

/* By this the store refuses what was damaged on the way, before we take it as stored. */
static char *content_md5(GBytes *body)
{
    uint8_t digest[MD5_BYTES];
    size_t size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(checksum, g_bytes_get_data(body, NULL), (gssize)g_bytes_get_size(body));
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

static HeaderList *make_headers(const S3Request *request, const S3Credentials *credentials)
{
    g_autofree char *md5 = request->body ? content_md5(request->body) : NULL;
    HeaderList *headers = add_header(NULL, "x-amz-content-sha256", "UNSIGNED-PAYLOAD");
    headers = add_header(headers, "x-amz-security-token", credentials->session_token);
    headers = add_header(headers, "Content-MD5", md5);
    return add_header(headers, "Content-Type", request->body ? "application/octet-stream" : NULL);
}

static void prepare(const S3Client *client, Transfer *transfer, const S3Credentials *credentials)
{
    CURL *curl = transfer->curl;
    const S3Request *request = transfer->request;
    const S3Place *place = &client->place;
    g_autofree char *signing = g_strdup_printf("aws:amz:%s:s3", place->region);
    g_autofree char *key = g_uri_escape_string(request->key ? request->key : "", "/", FALSE);
    g_autofree char *url = g_strconcat(place->url, "/", request->key ? place->prefix : "", key,
                                       request->query ? "?" : "", request->query, NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(request->method, "HEAD") == 0));
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, credentials->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials->secret);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "anneal/" ANNEAL_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->message);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_reply_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    if (g_getenv("AWS_CA_BUNDLE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, g_getenv("AWS_CA_BUNDLE"));
    if (place->is_loopback)
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (request->body) {
        size_t size;
        const char *data = g_bytes_get_data(request->body, &size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, size ? data : "");
    }
}

static void note_clock(S3Client *client, CURL *curl, time_t sent_at)
{
    const char *date = header_of(curl, "Date");
    const time_t theirs = date ? curl_getdate(date, NULL) : -1;
    /* It was written at some point of the transfer, which can be long. */
    if (theirs > 0)
        client->skew_s = theirs - CLAMP(theirs, sent_at, time(NULL));
}

static const char *remedy_for(long status, const char *code)
{
    if (g_strcmp0(code, "NoSuchBucket") == 0)
        return "create the bucket, or correct its name";
    if (g_strcmp0(code, "RequestTimeTooSkewed") == 0)
        return "set this host's clock, which is more than 15 minutes from the store's";
    if (status == 401 || status == 403)
        return "check the credentials, and that they may get, put, list and delete there";
    return status < 500 ? "check the endpoint and the region" : "try again; if it lasts, check that store";
}

/* Sets *may_pass if another attempt is worth making. */
static bool check_reply(const S3Client *client, const S3Request *request, long status, GBytes *body, bool *may_pass,
                        GError **error)
{
    /* The end of an upload in parts can fail after the status has been sent. */
    const bool may_hide_error = strcmp(request->method, "POST") == 0;
    g_autoptr(json_t) reply = status / 100 != 2 || may_hide_error ? s3_xml_parse(body) : NULL;
    const char *code = json_text(reply, "Code"), *message = json_text(reply, "Message");
    if (status / 100 == 2 && !code && (reply || !may_hide_error))
        return true;
    if (g_strcmp0(code, "NoSuchKey") == 0)
        return blob_fail_missing(request->key, error);
    *may_pass = status >= 500 || status == 429 || status == 408 || status == 200 ||
                (code && g_strv_contains((const char *[]){"RequestTimeout", "BadDigest", NULL}, code));
    return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, remedy_for(status, code), "S3 at %s answered %ld %s%s%.200s",
                      client->place.url, status, code ? code : "", message ? ": " : "", message ? message : "");
}

static GBytes *attempt(S3Client *client, CURL *curl, const S3Request *request, bool *may_pass, GError **error)
{
    g_auto(S3Credentials) credentials = {0};
    if (!s3_credentials_read(&credentials, error))
        return NULL;
    if (request->path && (ftruncate(request->fd, 0) != 0 || lseek(request->fd, 0, SEEK_SET) != 0)) {
        files_fail(error, "write", request->path);
        return NULL;
    }
    g_autoptr(HeaderList) headers = make_headers(request, &credentials);
    Transfer transfer = {.request = request, .curl = curl, .reply = g_byte_array_new()};
    curl_easy_reset(curl);
    prepare(client, &transfer, &credentials);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    const time_t sent_at = time(NULL);
    const CURLcode result = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    g_autoptr(GBytes) body = g_byte_array_free_to_bytes(transfer.reply);
    note_clock(client, curl, sent_at);

    if (transfer.write_failure) {
        g_propagate_error(error, transfer.write_failure);
    } else if (result != CURLE_OK) {
        *may_pass = result != CURLE_OPERATION_TIMEDOUT;
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "try again; if it lasts, check that store and its endpoint",
                  "cannot reach S3 at %s: %s", client->place.url,
                  transfer.message[0] ? transfer.message : curl_easy_strerror(result));
    } else if (check_reply(client, request, status_of(curl), body, may_pass, error)) {
        if (request->etag)
            *request->etag = g_strdup(header_of(curl, "ETag"));
        return g_steal_pointer(&body);
    }
    return NULL;
}

GBytes *s3_client_send(S3Client *client, const S3Request *request, GError **error)
{
    CURL *curl = g_async_queue_try_pop(client->idle);
    curl = curl ? curl : curl_easy_init();
    GBytes *body = NULL;
    GError *cause = NULL;
    bool may_pass = true;
    const int64_t began_us = g_get_monotonic_time();
    for (int number = 0; number < ATTEMPTS && may_pass; number++) {
        if (number)
            g_usleep(FIRST_PAUSE_US << (2 * (number - 1)));
        may_pass = false;
        g_clear_error(&cause);
        body = attempt(client, curl, request, &may_pass, &cause);
    }
    metric_add(&s3_request_duration_seconds, (double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC,
               request->method,
               !cause                                  ? "done"
               : cause->code == ANNEAL_ERROR_NOT_FOUND ? "missing"
                                                       : "failed");
    if (g_async_queue_length(client->idle) < MAX_IDLE_HANDLES)
        g_async_queue_push_front(client->idle, curl);
    else
        curl_easy_cleanup(curl);
    if (cause)
        g_propagate_error(error, cause);
    return body;
}
