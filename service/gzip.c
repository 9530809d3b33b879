#include "service/gzip.h"

#include <libdeflate.h>

GBytes *gzip_compress(const void *data, size_t size, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    size_t room = libdeflate_gzip_compress_bound(compressor, size);
    void *zipped = g_malloc(room);
    size = libdeflate_gzip_compress(compressor, data, size, zipped, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(g_realloc(zipped, size), size);
}
