/* Signed requests to one S3 bucket, from any thread. What may pass is tried three times.
 *
 * A key that is not there is ANNEAL_ERROR_NOT_FOUND. Every other failure is ANNEAL_ERROR_UNAVAILABLE, a refusal too:
 * it is the operator's to mend, and whoever is uploading to us must keep their data meanwhile. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct S3Client S3Client;

/* Makes no connection yet. */
S3Client *s3_client_new(const char *url, GError **error);
void s3_client_free(S3Client *client);

/* What the URL puts before every key: empty, or ending in a slash. */
const char *s3_client_prefix(const S3Client *client);
/* The Unix time by the store's clock, as of its last reply. */
int64_t s3_client_now(const S3Client *client);

typedef struct {
    const char *method;
    const char *key;   /* without the prefix; NULL for the bucket itself */
    const char *query; /* escaped, sorted, and with "=" after every name: older libcurl signs it as it is */
    GBytes *body;
    const char *path; /* if set, the reply goes to fd, which is that file, and not to memory */
    int fd;
    char **etag; /* if set, receives the reply's */
} S3Request;

/* Returns the reply's body. */
GBytes *s3_client_send(S3Client *client, const S3Request *request, GError **error);
