/* Blobs as the objects of an S3 bucket, where whatever is stored is durable. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "storage/blob_store.h"
#include "storage/s3_client.h"
#include "storage/s3_xml.h"

/* A larger file is sent in parts of this size. S3 takes 10,000 parts of at least 5 MiB. */
enum { PART_BYTES = 8 << 20 };

typedef struct {
    BlobStore store; /* first, so that either pointer is the other */
    S3Client *client;
} Bucket;

static S3Client *client_of(const BlobStore *store)
{
    return ((const Bucket *)store)->client;
}

static bool perform(BlobStore *store, const S3Request *request, GError **error)
{
    g_autoptr(GBytes) reply = s3_client_send(client_of(store), request, error);
    return reply != NULL;
}

/* For a reply that must have that member. */
static json_t *ask(BlobStore *store, const S3Request *request, const char *member, GError **error)
{
    g_autoptr(GBytes) body = s3_client_send(client_of(store), request, error);
    g_autoptr(json_t) reply = body ? s3_xml_parse(body) : NULL;
    if (json_text(reply, member))
        return g_steal_pointer(&reply);
    if (body)
        error_set(error, ANNEAL_ERROR_UNAVAILABLE, "check the endpoint", "the blob store's reply is not S3's");
    return NULL;
}

static char *parameter(const char *name, const char *value)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    return g_strconcat(name, "=", escaped, NULL);
}

/* Writing */

static bool put(BlobStore *store, const char *key, GBytes *bytes, BlobSafety safety G_GNUC_UNUSED, GError **error)
{
    return perform(store, &(S3Request){"PUT", key, .body = bytes}, error);
}

typedef struct {
    const char *key, *path;
    int fd;
    off_t size;
} Source;

static GBytes *read_part(const Source *source, off_t offset, GError **error)
{
    const size_t size = (size_t)MIN(source->size - offset, PART_BYTES);
    g_autofree char *data = g_malloc(size);
    if (pread(source->fd, data, size, offset) == (ssize_t)size)
        return g_bytes_new_take(g_steal_pointer(&data), size);
    files_fail(error, "read", source->path);
    return NULL;
}

static bool send_parts(BlobStore *store, const Source *source, const char *upload, GError **error)
{
    g_autoptr(GString) list = g_string_new("<CompleteMultipartUpload>");
    for (off_t offset = 0; offset < source->size; offset += PART_BYTES) {
        const int number = (int)(offset / PART_BYTES) + 1;
        g_autoptr(GBytes) part = read_part(source, offset, error);
        g_autofree char *query = g_strdup_printf("partNumber=%d&%s", number, upload);
        g_autofree char *etag = NULL;
        if (!part || !perform(store, &(S3Request){"PUT", source->key, query, part, .etag = &etag}, error))
            return false;
        g_autofree char *line = g_markup_printf_escaped("<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
                                                        number, etag ? etag : "");
        g_string_append(list, line);
    }
    g_string_append(list, "</CompleteMultipartUpload>");
    g_autoptr(GBytes) body = g_bytes_new(list->str, list->len);
    return perform(store, &(S3Request){"POST", source->key, upload, .body = body}, error);
}

static bool put_in_parts(BlobStore *store, const Source *source, GError **error)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autoptr(json_t) begun =
        ask(store, &(S3Request){"POST", source->key, "uploads=", .body = nothing}, "UploadId", error);
    if (!begun)
        return false;
    g_autofree char *upload = parameter("uploadId", json_text(begun, "UploadId"));
    if (send_parts(store, source, upload, error))
        return true;
    perform(store, &(S3Request){"DELETE", source->key, .query = upload}, NULL);
    return false;
}

static bool put_file(BlobStore *store, const char *key, const char *path, BlobSafety safety, GError **error)
{
    g_auto(FileDescriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    const Source source = {key, path, fd, fd < 0 ? -1 : lseek(fd, 0, SEEK_END)};
    if (source.size < 0)
        return files_fail(error, "read", path);
    if (source.size > PART_BYTES)
        return put_in_parts(store, &source, error);
    g_autoptr(GBytes) bytes = read_part(&source, 0, error);
    return bytes && put(store, key, bytes, safety, error);
}

/* Reading */

static GBytes *get(BlobStore *store, const char *key, GError **error)
{
    return s3_client_send(client_of(store), &(S3Request){"GET", .key = key}, error);
}

static bool has(BlobStore *store, const char *key)
{
    return perform(store, &(S3Request){"HEAD", .key = key}, NULL);
}

static bool download(BlobStore *store, const char *key, int fd, const char *path, GError **error)
{
    return perform(store, &(S3Request){"GET", key, .path = path, .fd = fd}, error);
}

/* The key of an item in a listing, without our prefix; NULL if it is not ours. */
static const char *key_of(const BlobStore *store, const json_t *item)
{
    const char *key = json_text(item, "Key"), *prefix = s3_client_prefix(client_of(store));
    /* Consoles make empty objects that end in a slash, to show as folders. */
    return key && g_str_has_prefix(key, prefix) && !g_str_has_suffix(key, "/") ? key + strlen(prefix) : NULL;
}

/* 0 if the time cannot be read, so that nothing is removed for it. */
static int64_t age_of(const BlobStore *store, const char *time_text)
{
    g_autoptr(GDateTime) time = time_text ? g_date_time_new_from_iso8601(time_text, NULL) : NULL;
    return time ? s3_client_now(client_of(store)) - g_date_time_to_unix(time) : 0;
}

static bool walk(BlobStore *store, const char *folder, BlobVisitor *visit, void *data, GError **error)
{
    g_autofree char *start = g_strconcat(s3_client_prefix(client_of(store)), folder, *folder ? "/" : "", NULL);
    g_autofree char *prefix = parameter("prefix", start);
    g_autoptr(GString) query = g_string_new(NULL);
    for (bool more = true; more;) {
        g_string_append_printf(query, "list-type=2&%s", prefix);
        g_autoptr(json_t) page = ask(store, &(S3Request){"GET", .query = query->str}, "IsTruncated", error);
        if (!page)
            return false;
        JSON_FOR_EACH (item, json_object_get(page, "Contents")) {
            const char *size = json_text(item, "Size");
            const BlobInfo blob = {key_of(store, item), size ? g_ascii_strtoll(size, NULL, 10) : 0,
                                   age_of(store, json_text(item, "LastModified"))};
            if (blob.key && !visit(&blob, data, error))
                return false;
        }
        const char *next = json_text(page, "NextContinuationToken");
        more = next && strcmp(json_text(page, "IsTruncated"), "true") == 0;
        g_autofree char *token = parameter("continuation-token", more ? next : "");
        g_string_printf(query, "%s&", token);
    }
    return true;
}

/* Removing */

static bool remove_one(const BlobInfo *blob, void *store, GError **error)
{
    return perform(store, &(S3Request){"DELETE", .key = blob->key}, error);
}

static bool remove_key(BlobStore *store, const char *key, GError **error)
{
    return walk(store, key, remove_one, store, error) && remove_one(&(BlobInfo){.key = key}, store, error);
}

/* Takes the first thousand; the next call finds the rest. */
static bool tidy(BlobStore *store, GError **error)
{
    g_autoptr(json_t) page = ask(store, &(S3Request){"GET", .query = "uploads="}, "IsTruncated", error);
    JSON_FOR_EACH (item, json_object_get(page, "Upload")) {
        const char *key = key_of(store, item), *id = json_text(item, "UploadId");
        if (!key || !id || age_of(store, json_text(item, "Initiated")) <= BLOB_ABANDONED_S)
            continue;
        g_autofree char *upload = parameter("uploadId", id);
        if (!perform(store, &(S3Request){"DELETE", key, .query = upload}, error))
            return false;
    }
    return page != NULL;
}

static void bucket_free(BlobStore *store)
{
    s3_client_free(client_of(store));
    g_free(store);
}

BlobStore *blob_bucket_open(const char *url, GError **error)
{
    S3Client *client = s3_client_new(url, error);
    if (!client)
        return NULL;
    Bucket *bucket = g_new(Bucket, 1);
    *bucket = (Bucket){{put, put_file, get, has, download, walk, remove_key, tidy, bucket_free, NULL}, client};
    return &bucket->store;
}
