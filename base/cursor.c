#include "base/cursor.h"

#include <inttypes.h>
#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

Cursor cursor_new(const void *data, size_t size)
{
    const uint8_t *start = size ? data : "";
    return (Cursor){start, start, start + size};
}

Cursor cursor_from_bytes(GBytes *bytes)
{
    return cursor_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

bool cursor_seek(Cursor *cur, uint64_t offset, GError **error)
{
    if (offset > (uint64_t)(cur->end - cur->start))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "offset %" PRIu64 " is past the end, at %td", offset,
                          cur->end - cur->start);
    cur->at = cur->start + offset;
    return true;
}

bool cursor_take(Cursor *cur, uint64_t size, const uint8_t **data, GError **error)
{
    if (size > cursor_remaining(cur))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL,
                          "cut short at offset %zu: %" PRIu64 " bytes wanted, %zu left", cursor_offset(cur), size,
                          cursor_remaining(cur));
    if (data)
        *data = cur->at;
    cur->at += size;
    return true;
}

bool cursor_slice(Cursor *cur, uint64_t size, Cursor *slice, GError **error)
{
    const uint8_t *data;
    if (!cursor_take(cur, size, &data, error))
        return false;
    *slice = cursor_new(data, size);
    return true;
}

bool cursor_string(Cursor *cur, const char **text, GError **error)
{
    const uint8_t *nul = memchr(cur->at, 0, cursor_remaining(cur));
    if (!nul)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "the string at offset %zu has no end", cursor_offset(cur));
    *text = (const char *)cur->at;
    cur->at = nul + 1;
    return true;
}

static inline bool read_fixed(Cursor *cur, void *value, size_t size, GError **error)
{
    const uint8_t *data;
    if (!cursor_take(cur, size, &data, error))
        return false;
    memcpy(value, data, size);
    return true;
}

bool cursor_u8(Cursor *cur, uint8_t *value, GError **error)
{
    return read_fixed(cur, value, sizeof *value, error);
}

bool cursor_u16(Cursor *cur, uint16_t *value, GError **error)
{
    return read_fixed(cur, value, sizeof *value, error);
}

bool cursor_u32(Cursor *cur, uint32_t *value, GError **error)
{
    return read_fixed(cur, value, sizeof *value, error);
}

bool cursor_u64(Cursor *cur, uint64_t *value, GError **error)
{
    return read_fixed(cur, value, sizeof *value, error);
}

bool cursor_uleb128(Cursor *cur, uint64_t *value, GError **error)
{
    size_t offset = cursor_offset(cur);
    *value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte;
        if (!cursor_u8(cur, &byte, error))
            return false;
        if (shift == 63 && byte > 1)
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "the number at offset %zu exceeds 64 bits", offset);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
}

bool cursor_sleb128(Cursor *cur, int64_t *value, GError **error)
{
    size_t offset = cursor_offset(cur);
    uint64_t bits = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte;
        if (!cursor_u8(cur, &byte, error))
            return false;
        if (shift == 63 && byte != 0 && byte != 0x7f)
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "the number at offset %zu exceeds 64 bits", offset);
        bits |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = (int64_t)(byte & 0x40 ? bits | UINT64_MAX << 6 << shift : bits);
            return true;
        }
    }
}
