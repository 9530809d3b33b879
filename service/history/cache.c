#include "service/history/cache.h"

#include "service/state.h"

char *cache_key(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strconcat(CACHE_FOLDER "/", hash, NULL);
}

Contents *cache_load(Service *service, const char *key, char **stamp)
{
    g_autoptr(GBytes) bytes = blobs_get(service->blobs, key, NULL);
    g_autoptr(Contents) contents = contents_new();
    return bytes && contents_add_stored(contents, bytes, &(Wanted){0}, stamp) ? g_steal_pointer(&contents) : NULL;
}

void cache_save(Service *service, const char *key, const Contents *contents, const char *stamp)
{
    g_autoptr(GBytes) bytes = contents_encode(contents, stamp);
    blobs_put(service->blobs, key, bytes, BLOB_DERIVED, NULL);
}
