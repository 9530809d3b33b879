/* The pages' own files. They hold no data, so they need no token. */
#include <string.h>

#include "api/routes.h"
#include "api/web_files.h"
#include "service/gzip.h"

enum { GZIP_LEVEL = 6 };

#define CONTENT_POLICY                                                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; "   \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types"

typedef struct {
    GBytes *plain, *zipped;
    char *tag;
} Prepared;

/* Each file is compressed and hashed once, and kept for good. */
static const Prepared *prepare(const WebFile *file)
{
    static GMutex lock;
    static GHashTable *all;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!all)
        all = g_hash_table_new(NULL, NULL);
    Prepared *prepared = g_hash_table_lookup(all, file);
    if (!prepared) {
        size_t size = (size_t)(file->end - file->start);
        g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, file->start, (gssize)size);
        prepared = g_new(Prepared, 1);
        *prepared = (Prepared){g_bytes_new_static(file->start, size), gzip_compress(file->start, size, GZIP_LEVEL),
                               g_strdup_printf("W/\"%s\"", digest)};
        g_hash_table_insert(all, (gpointer)file, prepared);
    }
    return prepared;
}

/* Browsers check their copy on each visit, so an upgrade of the server reaches them at once. */
static void reply_file(Request *request, const WebFile *file)
{
    const Prepared *prepared = prepare(file);
    const char *known = request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool is_zipped = request_accepts_gzip(request);
    request_reply_bytes(request, known && strstr(known, prepared->tag) ? MHD_HTTP_NOT_MODIFIED : MHD_HTTP_OK,
                        file->media_type, is_zipped ? prepared->zipped : prepared->plain);
    request_add_encoding(request, is_zipped);
    request_add_header(request, MHD_HTTP_HEADER_ETAG, "%s", prepared->tag);
    request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
    request_add_header(request, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, CONTENT_POLICY);
    request_add_header(request, "Referrer-Policy", "same-origin");
    request_add_header(request, "Cross-Origin-Opener-Policy", "same-origin");
}

/* One file holds all the pages, and chooses among them by the path. */
bool route_page(Request *request, GError **error)
{
    static const char *const pages[] = {"binary", "flame", "hosts", "host", "job", NULL};
    const char *page = request->parameters[0];
    if (page && !g_strv_contains(pages, page))
        return error_fail(error, ANNEAL_ERROR_USAGE, "the pages start at /, and docs/http.md lists the routes",
                          "there is no route GET /%.200s", page);
    reply_file(request, web_file_find(WEB_PAGE));
    return true;
}

bool route_asset(Request *request, GError **error)
{
    const WebFile *file = web_file_find(request->parameters[0]);
    if (!file)
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "load the page again", "the pages have no such file");
    reply_file(request, file);
    return true;
}
