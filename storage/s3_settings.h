/* Where a bucket is, and the keys to it. Both come from its URL, the environment and a file; nothing is asked of any
 * metadata service. */
#pragma once

#include "base/error.h"

typedef struct {
    char *url;    /* of the bucket, with no trailing slash */
    char *prefix; /* of all keys: empty, or ending in a slash */
    char *region;
    bool is_loopback;
} S3Place;

/* text is s3://BUCKET[/PREFIX][?endpoint=URL&region=NAME]. */
bool s3_place_parse(const char *text, S3Place *place, GError **error);
void s3_place_clear(S3Place *place);

typedef struct {
    char *key_id, *secret;
    char *session_token; /* may be NULL */
} S3Credentials;

/* Reads them anew at each call, since temporary ones are replaced while we run. */
bool s3_credentials_read(S3Credentials *credentials, GError **error);
void s3_credentials_clear(S3Credentials *credentials);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(S3Credentials, s3_credentials_clear)
