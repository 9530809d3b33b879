#include "symbolizer/elf/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

enum { COMPRESSION_ZLIB = 1, COMPRESSION_ZSTD = 2 };
/* Debug info shrinks about 5 times and zlib cannot pass 1032, so only a crafted section exceeds this. */
enum { MAX_RATIO = 2000, RATIO_FREE_BYTES = 1 << 20, XZ_MEMORY_BYTES = 128 << 20 };

static bool check_size(uint64_t size, size_t compressed_size, uint64_t budget, GError **error)
{
    if (size > RATIO_FREE_BYTES && size / MAX_RATIO > compressed_size)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "if it is sound, run objcopy --decompress-debug-sections",
                          "it would expand more than %d times", MAX_RATIO);
    if (size > budget)
        return error_fail(error, ANNEAL_ERROR_TOO_LARGE, "give the indexer more memory, or build with -g1",
                          "decompressing it would pass the indexer's memory limit");
    return true;
}

static bool read_header(Cursor *section, InflateHeader header, uint32_t *type, uint64_t *size, GError **error)
{
    if (header == INFLATE_ZDEBUG) {
        *type = COMPRESSION_ZLIB;
        if (!cursor_take(section, sizeof "ZLIB" - 1, NULL, error) || !cursor_u64(section, size, error))
            return false;
        *size = GUINT64_FROM_BE(*size);
        return true;
    }
    if (!cursor_u32(section, type, error))
        return false;
    if (header == INFLATE_ELF64)
        return cursor_take(section, 4, NULL, error) && cursor_u64(section, size, error) &&
               cursor_take(section, 8, NULL, error);
    uint32_t short_size = 0;
    bool read = cursor_u32(section, &short_size, error) && cursor_take(section, 4, NULL, error);
    *size = short_size;
    return read;
}

bool inflate_plan(Cursor section, InflateHeader header, uint64_t *budget, Inflation *inflation, GError **error)
{
    uint32_t type;
    uint64_t size;
    if (!read_header(&section, header, &type, &size, error))
        return false;
    if (type != COMPRESSION_ZLIB && type != COMPRESSION_ZSTD)
        return error_fail(error, ANNEAL_ERROR_INVALID, "link with --compress-debug-sections=zlib or zstd",
                          "its compression type, %u, is unknown", type);
    if (!check_size(size, cursor_remaining(&section), *budget, error))
        return false;
    *budget -= size;
    *inflation = (Inflation){section, type == COMPRESSION_ZSTD, g_malloc(MAX(size, 1)), size};
    return true;
}

bool inflate_run(const Inflation *inflation)
{
    const Cursor *input = &inflation->input;
    if (inflation->is_zstd)
        return ZSTD_decompress(inflation->output, inflation->size, input->at, cursor_remaining(input)) ==
               inflation->size;
    /* Nothing else can start until .debug_info is whole, and libdeflate takes a third of zlib's time. */
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        g_error("failed to allocate memory for libdeflate");
    enum libdeflate_result result = libdeflate_zlib_decompress(decompressor, input->at, cursor_remaining(input),
                                                               inflation->output, inflation->size, NULL);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS;
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lzma_stream, lzma_end)

GBytes *inflate_xz(Cursor stream, uint64_t *budget, GError **error)
{
    g_autoptr(GString) output = g_string_new(NULL);
    g_auto(lzma_stream) xz = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&xz, XZ_MEMORY_BYTES, 0);
    xz.next_in = stream.at;
    xz.avail_in = cursor_remaining(&stream);
    while (status == LZMA_OK) {
        uint8_t chunk[1 << 15];
        xz.next_out = chunk;
        xz.avail_out = sizeof chunk;
        status = lzma_code(&xz, LZMA_FINISH);
        if (!check_size(xz.total_out, cursor_remaining(&stream), *budget, error))
            return NULL;
        g_string_append_len(output, (const char *)chunk, (gssize)(sizeof chunk - xz.avail_out));
    }
    if (status != LZMA_STREAM_END) {
        error_set(error, ANNEAL_ERROR_INVALID, "copy the file again", "its xz data is damaged");
        return NULL;
    }
    *budget -= output->len;
    return g_string_free_to_bytes(g_steal_pointer(&output));
}
