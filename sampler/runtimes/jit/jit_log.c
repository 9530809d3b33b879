#include "sampler/runtimes/jit/jit_log.h"

#include <string.h>
#include <unistd.h>

#include "base/cursor.h"

enum { CHUNK_BYTES = 64 << 10, MAX_CHUNKS_A_READ = 64 };
enum { DUMP_MAGIC = 0x4a695444, DUMP_HEADER_BYTES = 40, DUMP_FLAGS_AT = 32, DUMP_HAS_OWN_CLOCK = 1 };
enum { DUMP_LOAD = 0, DUMP_MOVE = 1, RECORD_HEADER_BYTES = 16, RECORD_ADDRESS_AT = 32, RECORD_HEAD_BYTES = 1024 };

/* "START SIZE NAME", with both numbers in hexadecimal. */
static void read_line(char *line, CodeMap *map, Moment when)
{
    char *after_start, *after_size;
    uint64_t start = g_ascii_strtoull(line, &after_start, 16), size = g_ascii_strtoull(after_start, &after_size, 16);
    if (after_start == line || after_size == after_start || !g_ascii_isspace(*after_size))
        return;
    const char *name = g_strstrip(after_size);
    code_map_add(map, start, size, name, strlen(name), when);
}

/* These two return how far to move on, which is not into what is still being written. */
static uint64_t read_lines(JitLog *log, char *chunk, size_t size, CodeMap *map, Moment when)
{
    char *line = chunk;
    for (char *end; (end = memchr(line, '\n', chunk + size - line)); line = end + 1) {
        *end = '\0';
        if (!log->is_in_long_line)
            read_line(line, map, when);
        log->is_in_long_line = false;
    }
    if (line != chunk || size < CHUNK_BYTES)
        return line - chunk;
    chunk[size - 1] = '\0';
    if (!log->is_in_long_line)
        read_line(line, map, when);
    log->is_in_long_line = true;
    return size;
}

static void read_record(Cursor record, uint32_t kind, CodeMap *map, Moment when)
{
    uint64_t address, second, third;
    if (!cursor_seek(&record, RECORD_ADDRESS_AT, NULL) || !cursor_u64(&record, &address, NULL) ||
        !cursor_u64(&record, &second, NULL) || !cursor_u64(&record, &third, NULL))
        return;
    if (kind == DUMP_LOAD) /* the size, a serial number, the name and the code */
        code_map_add(map, address, second, (const char *)record.at, cursor_remaining(&record), when);
    else if (kind == DUMP_MOVE) /* the new address and the size */
        code_map_move(map, address, second, third, when);
}

static uint64_t read_dump_header(JitLog *log, Cursor header)
{
    uint32_t magic, version, size;
    uint64_t flags;
    if (!cursor_u32(&header, &magic, NULL) || !cursor_u32(&header, &version, NULL) ||
        !cursor_u32(&header, &size, NULL) || !cursor_seek(&header, DUMP_FLAGS_AT, NULL) ||
        !cursor_u64(&header, &flags, NULL))
        return 0;
    log->has_own_clock = flags & DUMP_HAS_OWN_CLOCK;
    log->is_damaged = magic != DUMP_MAGIC || size < DUMP_HEADER_BYTES;
    return size;
}

static uint64_t read_records(JitLog *log, const char *chunk, size_t size, CodeMap *map, Moment when)
{
    uint64_t used = log->offset ? 0 : read_dump_header(log, cursor_new(chunk, size));
    while (!log->is_damaged && log->offset + used && used < size) {
        Cursor record = cursor_new(chunk + used, size - used);
        uint32_t kind, length;
        uint64_t time_ns;
        if (!cursor_u32(&record, &kind, NULL) || !cursor_u32(&record, &length, NULL) ||
            !cursor_u64(&record, &time_ns, NULL) || size - used < MIN(length, RECORD_HEAD_BYTES))
            break;
        log->is_damaged = length < RECORD_HEADER_BYTES;
        bool is_timed = !log->has_own_clock && time_ns && time_ns <= when.latest;
        read_record(cursor_new(chunk + used, MIN(length, RECORD_HEAD_BYTES)), kind, map,
                    is_timed ? (Moment){time_ns, time_ns} : when);
        used += length;
    }
    return used;
}

static bool is_same_file(const JitLog *log, int fd)
{
    uint8_t now[sizeof log->mark];
    return pread(fd, now, log->mark_size, (off_t)log->mark_offset) == (ssize_t)log->mark_size &&
           memcmp(now, log->mark, log->mark_size) == 0;
}

/* Returns whether there may be more. */
static bool read_chunk(JitLog *log, int fd, CodeMap *map, Moment when)
{
    char chunk[CHUNK_BYTES];
    ssize_t size = pread(fd, chunk, sizeof chunk, (off_t)log->offset);
    if (size <= 0)
        return false;
    log->mark_size = MIN((size_t)size, sizeof log->mark);
    log->mark_offset = log->offset + size - log->mark_size;
    memcpy(log->mark, chunk + size - log->mark_size, log->mark_size);
    log->offset +=
        log->format == JIT_DUMP ? read_records(log, chunk, size, map, when) : read_lines(log, chunk, size, map, when);
    return size == sizeof chunk;
}

void jit_log_read(JitLog *log, int fd, CodeMap *map, uint64_t now_ns)
{
    Moment when = {log->caught_up_at, now_ns};
    if (log->mark_size && !is_same_file(log, fd)) {
        code_map_clear(map, when);
        *log = (JitLog){.format = log->format, .caught_up_at = log->caught_up_at};
    }
    log->is_behind = true;
    for (int chunks = 0; log->is_behind && !log->is_damaged && chunks < MAX_CHUNKS_A_READ; chunks++)
        log->is_behind = read_chunk(log, fd, map, when);
    log->is_behind |= log->is_damaged;
    if (!log->is_behind)
        log->caught_up_at = now_ns;
}
