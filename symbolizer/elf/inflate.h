/* Decompresses ELF sections within a budget. libelf 0.188 knows neither zstd nor any bound. */
#pragma once

#include "base/cursor.h"

typedef enum { INFLATE_ELF32, INFLATE_ELF64, INFLATE_ZDEBUG } InflateHeader;

typedef struct {
    Cursor input;
    bool is_zstd;
    uint8_t *output; /* the caller frees it */
    size_t size;
} Inflation;

/* Reads a section's compression header, takes its size from *budget and allocates the output. */
bool inflate_plan(Cursor section, InflateHeader header, uint64_t *budget, Inflation *inflation, GError **error);
/* False if the data is damaged or not of the size that its header gave. */
bool inflate_run(const Inflation *inflation);

/* An xz stream, as in .gnu_debugdata. */
GBytes *inflate_xz(Cursor stream, uint64_t *budget, GError **error);
