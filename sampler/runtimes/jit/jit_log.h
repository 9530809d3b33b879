/* Follows a file in which a JIT lists its code as it grows: a perf map, or a jitdump. The formats are in Linux's
 * tools/perf/Documentation/{jit-interface,jitdump-specification}.txt. */
#pragma once

#include "sampler/runtimes/jit/code_map.h"

typedef enum { JIT_PERF_MAP, JIT_DUMP } JitFormat;

/* It starts as zeros but for its format. */
typedef struct {
    JitFormat format;
    uint64_t offset;       /* of what is to be read next */
    uint64_t caught_up_at; /* when its end was last reached, by CLOCK_MONOTONIC */
    bool is_behind;        /* it has more than was read, which may replace anything */
    bool is_in_long_line, has_own_clock, is_damaged;
    /* Some bytes that were read before. If they change, the file has been written anew. */
    uint64_t mark_offset;
    uint8_t mark[64];
    size_t mark_size;
} JitLog;

/* Reads a few megabytes at most of what is new. */
void jit_log_read(JitLog *log, int fd, CodeMap *map, uint64_t now_ns);
