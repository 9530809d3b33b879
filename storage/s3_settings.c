#include "storage/s3_settings.h"

#include <string.h>

#include "base/files.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"
#define URL_REMEDY "write it like s3://BUCKET/PREFIX?endpoint=https://s3.example.com&region=eu-west-1"
#define CREDENTIALS_REMEDY                                                                                             \
    "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a file with AWS_SHARED_CREDENTIALS_FILE"

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static bool has_only(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

/* Takes a setting out of the URL's query, or else from the first of two variables that is set. */
static char *take_setting(GHashTable *query, const char *name, const char *first_variable, const char *second_variable)
{
    const char *given = g_hash_table_lookup(query, name);
    char *value = g_strdup(given                      ? given
                           : variable(first_variable) ? variable(first_variable)
                                                      : variable(second_variable));
    g_hash_table_remove(query, name);
    return value;
}

static bool set_url(S3Place *place, const char *bucket, char *endpoint, GError **error)
{
    if (!endpoint) {
        /* Amazon's certificate does not cover a bucket with a dot as a host name. */
        place->url = strchr(bucket, '.') ? g_strdup_printf("https://s3.%s.amazonaws.com/%s", place->region, bucket)
                                         : g_strdup_printf("https://%s.s3.%s.amazonaws.com", bucket, place->region);
        return true;
    }
    while (g_str_has_suffix(endpoint, "/"))
        *strrchr(endpoint, '/') = '\0';
    g_autoptr(GUri) uri = g_uri_parse(endpoint, G_URI_FLAGS_NONE, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || g_uri_get_userinfo(uri) ||
        !g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)))
        return error_fail(error, ANNEAL_ERROR_USAGE, "write it like https://s3.example.com:9000",
                          "the S3 endpoint is not an http or https URL");
    place->is_loopback = g_strv_contains((const char *[]){"127.0.0.1", "::1", "localhost", NULL}, host);
    place->url = g_strconcat(endpoint, "/", bucket, NULL);
    return true;
}

static char *prefix_of(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    GString *prefix = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (**part)
            g_string_append_printf(prefix, "%s/", *part);
    return g_string_free(prefix, FALSE);
}

bool s3_place_parse(const char *text, S3Place *place, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED_QUERY, NULL);
    if (uri && g_uri_get_userinfo(uri))
        return error_fail(error, ANNEAL_ERROR_USAGE, CREDENTIALS_REMEDY,
                          "keys in the blob store's URL would show in the process list");
    const char *bucket = uri ? g_uri_get_host(uri) : NULL;
    const char *query_text = uri && g_uri_get_query(uri) ? g_uri_get_query(uri) : "";
    g_autoptr(GHashTable) query = g_uri_parse_params(query_text, -1, "&", G_URI_PARAMS_NONE, NULL);
    if (!bucket || !*bucket || !query || strcmp(g_uri_get_scheme(uri), "s3") != 0 || g_uri_get_port(uri) >= 0)
        return error_fail(error, ANNEAL_ERROR_USAGE, URL_REMEDY, "the blob store's URL does not name an S3 bucket");

    g_autofree char *endpoint = take_setting(query, "endpoint", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    place->region = take_setting(query, "region", "AWS_REGION", "AWS_DEFAULT_REGION");
    if (!place->region)
        place->region = g_strdup("us-east-1");
    place->prefix = prefix_of(g_uri_get_path(uri));
    if (g_hash_table_size(query))
        return error_fail(error, ANNEAL_ERROR_USAGE, URL_REMEDY,
                          "the blob store's URL takes no settings but endpoint and region");
    if (!has_only(bucket, NAME_CHARACTERS) || !has_only(place->region, NAME_CHARACTERS) ||
        !has_only(place->prefix, NAME_CHARACTERS "/"))
        return error_fail(error, ANNEAL_ERROR_USAGE, "use letters, digits and . _ -",
                          "the bucket, prefix or region has a character that is not supported");
    return set_url(place, bucket, endpoint, error);
}

void s3_place_clear(S3Place *place)
{
    g_free(place->url);
    g_free(place->prefix);
    g_free(place->region);
}

static char *file_value(GKeyFile *file, const char *profile, const char *name)
{
    g_autofree char *capitals = g_ascii_strup(name, -1);
    g_autofree char *value =
        g_key_file_get_value(file, profile, g_key_file_has_key(file, profile, name, NULL) ? name : capitals, NULL);
    return value && *g_strstrip(g_strdelimit(value, "\"'", ' ')) ? g_steal_pointer(&value) : NULL;
}

/* The messages quote nothing of the file. */
static bool read_file(S3Credentials *credentials, GError **error)
{
    const char *named = variable("AWS_SHARED_CREDENTIALS_FILE");
    const char *profile = variable("AWS_PROFILE") ? variable("AWS_PROFILE") : "default";
    g_autofree char *path = named ? g_strdup(named) : g_build_filename(g_get_home_dir(), ".aws/credentials", NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = files_read_text(path, &cause);
    if (!text)
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, CREDENTIALS_REMEDY,
                          "there are no S3 credentials in the environment or a file: %s", cause->message);

    /* A semicolon begins a comment there too, and is in no key. */
    const char *lines = g_strdelimit(g_strdelimit(text, "\r", '\n'), ";", '#');
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (g_key_file_load_from_data(file, lines, (gsize)-1, G_KEY_FILE_NONE, NULL))
        *credentials = (S3Credentials){file_value(file, profile, "aws_access_key_id"),
                                       file_value(file, profile, "aws_secret_access_key"),
                                       file_value(file, profile, "aws_session_token")};
    return (credentials->key_id && credentials->secret) ||
           error_fail(error, ANNEAL_ERROR_UNAVAILABLE,
                      "it needs lines 'aws_access_key_id = ...' and 'aws_secret_access_key = ...' below that heading",
                      "%s has no usable [%s] section", path, profile);
}

bool s3_credentials_read(S3Credentials *credentials, GError **error)
{
    if (!variable("AWS_ACCESS_KEY_ID"))
        return read_file(credentials, error);
    *credentials = (S3Credentials){g_strdup(variable("AWS_ACCESS_KEY_ID")), g_strdup(variable("AWS_SECRET_ACCESS_KEY")),
                                   g_strdup(variable("AWS_SESSION_TOKEN"))};
    return credentials->secret || error_fail(error, ANNEAL_ERROR_UNAVAILABLE, CREDENTIALS_REMEDY,
                                             "AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not");
}

void s3_credentials_clear(S3Credentials *credentials)
{
    g_free(credentials->key_id);
    g_free(credentials->secret);
    g_free(credentials->session_token);
}
