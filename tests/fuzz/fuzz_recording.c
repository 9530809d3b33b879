/* The first byte picks a valid start, so that the rest reaches the records of each kind of recording. */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "pgo/recording.h"

static bool check_batch(Batch *batch, G_GNUC_UNUSED void *data, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GBytes) encoded = batch_encode(batch);
    g_autoptr(Batch) again = batch_decode(encoded, NULL);
    g_assert(again);
    return true;
}

static void append_record(GString *file, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {.type = type, .size = sizeof header + size};
    g_string_append_len(file, (const char *)&header, sizeof header);
    g_string_append_len(file, body, (gssize)size);
}

/* Frames the input as records, each after a byte for its type and one for its length in words. */
static void append_records(GString *file, const uint8_t *data, size_t size)
{
    while (size >= 2) {
        size_t length = MIN(8 * (size_t)(data[1] % 32), size - 2);
        append_record(file, data[0] < 128 ? data[0] % 11 : 64 + data[0] % 20, data + 2, length);
        data += 2 + length;
        size -= 2 + length;
    }
}

static void start_pipe(GString *file, uint8_t choice)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_BRANCH_STACK | (choice & 0x10 ? PERF_SAMPLE_TIME : 0) |
                       (choice & 0x20 ? PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW : 0),
        .sample_id_all = 1,
        .branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
    };
    struct {
        uint64_t pids, start, length, offset;
        char path[16];
    } mapping = {0, 0, 1 << 20, 0, "/bin/true"};
    g_string_append_len(file, "PERFILE2\x10\0\0\0\0\0\0", 16);
    append_record(file, 64, &attr, sizeof attr);
    append_record(file, PERF_RECORD_MMAP, &mapping, sizeof mapping);
}

static void append_compressed(GString *file, const uint8_t *data, size_t size)
{
    g_autoptr(GString) inner = g_string_new(NULL);
    append_records(inner, data, size);
    char packed[16384];
    size_t packed_size = ZSTD_compress(packed, sizeof packed, inner->str, inner->len, 1);
    append_record(file, 81, packed, ZSTD_isError(packed_size) ? 0 : packed_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const starts[] = {
        "",
        "PERFILE2",
        "1\n2400-2408:1\n",
        "PERF_RECORD_MMAP2 1/1: [0x0(0x9000) @ 0 0:0 1 0]: r-xp /bin/true\n 2400 0x2408/0x2400/P/-/-/0 0x24",
        "PERF_RECORD_MMAP2 1/1: [0x",
    };
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("recording", 0);
    if (size == 0)
        return 0;
    g_autoptr(GString) file = g_string_new(NULL);
    size_t kind = data[0] % 8;
    if (kind < G_N_ELEMENTS(starts)) {
        g_string_append_len(g_string_append(file, starts[kind]), (const char *)data + 1, (gssize)size - 1);
    } else {
        start_pipe(file, data[0]);
        (kind == 7 ? append_compressed : append_records)(file, data + 1, size - 1);
    }
    bool written = ftruncate(fd, 0) == 0 && pwrite(fd, file->str, file->len, 0) == (ssize_t)file->len;
    g_assert(written);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    /* With a binary named, no path in the input is opened. */
    recording_read(path, &(RecordingOptions){.binary = "/bin/true"}, check_batch, NULL, NULL);
    return 0;
}
