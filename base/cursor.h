/* The bounded reader for every binary format we decode ourselves. A read past the end fails with its offset. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct {
    const uint8_t *start, *at, *end; /* borrowed */
} Cursor;

Cursor cursor_new(const void *data, size_t size);
Cursor cursor_from_bytes(GBytes *bytes);

static inline size_t cursor_offset(const Cursor *cur)
{
    return (size_t)(cur->at - cur->start);
}

static inline size_t cursor_remaining(const Cursor *cur)
{
    return (size_t)(cur->end - cur->at);
}

static inline bool cursor_at_end(const Cursor *cur)
{
    return cur->at == cur->end;
}

/* Moves to an offset from the start. */
bool cursor_seek(Cursor *cur, uint64_t offset, GError **error);
/* Steps over size bytes and, unless data is NULL, points *data at them. */
bool cursor_take(Cursor *cur, uint64_t size, const uint8_t **data, GError **error);
/* Steps over size bytes and makes a cursor of just those. */
bool cursor_slice(Cursor *cur, uint64_t size, Cursor *slice, GError **error);
/* A NUL-terminated string, borrowed from the data. */
bool cursor_string(Cursor *cur, const char **text, GError **error);

/* Fixed-width fields are little-endian. */
bool cursor_u8(Cursor *cur, uint8_t *value, GError **error);
bool cursor_u16(Cursor *cur, uint16_t *value, GError **error);
bool cursor_u32(Cursor *cur, uint32_t *value, GError **error);
bool cursor_u64(Cursor *cur, uint64_t *value, GError **error);
bool cursor_uleb128(Cursor *cur, uint64_t *value, GError **error);
bool cursor_sleb128(Cursor *cur, int64_t *value, GError **error);
