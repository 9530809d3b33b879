/* Compression for what browsers and pprof read. */
#pragma once

#include <glib.h>

/* level is libdeflate's, from 1 (fastest) to 12. */
GBytes *gzip_compress(const void *data, size_t size, int level);
