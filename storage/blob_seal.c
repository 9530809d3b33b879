#include "storage/blob_seal.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/metrics.h"

enum { READ_STEP = 128 << 10 };

METRIC(damaged_blobs_total, METRIC_COUNTER, "Reads of a blob whose checksum did not match")

typedef struct {
    uint64_t size;
    uint32_t crc;
    char magic[4];
} Seal;

G_STATIC_ASSERT(sizeof(Seal) == 16);

static Seal seal_of(uint64_t size, uint32_t crc)
{
    return (Seal){GUINT64_TO_LE(size), GUINT32_TO_LE(crc), {'A', 'N', 'B', '1'}};
}

/* Reads where it could map, so that a large file is not charged to this process's memory. */
static bool seal_of_file(int fd, uint64_t size, const char *name, Seal *seal, GError **error)
{
    g_autofree char *buffer = g_malloc(MIN(size, READ_STEP));
    uint32_t crc = 0;
    uint64_t done = 0;
    for (ssize_t got = 1; done < size && got; done += (uint64_t)got) {
        got = pread(fd, buffer, MIN(size - done, READ_STEP), (off_t)done);
        if (got < 0)
            return files_fail(error, "read", name);
        crc = libdeflate_crc32(crc, buffer, (size_t)got);
    }
    *seal = seal_of(done, crc);
    return true;
}

static bool fail_damaged(const char *key, GError **error)
{
    metric_add(&damaged_blobs_total, 1);
    log_event(LOG_LEVEL_WARNING, NULL, "the blob %s is damaged: its checksum does not match", key);
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, NULL, "the blob %s is damaged", key);
}

GBytes *blob_seal(GBytes *content)
{
    size_t size;
    const void *data = g_bytes_get_data(content, &size);
    const Seal seal = seal_of(size, libdeflate_crc32(0, data, size));
    char *sealed = g_malloc(size + sizeof seal);
    if (size)
        memcpy(sealed, data, size);
    memcpy(sealed + size, &seal, sizeof seal);
    return g_bytes_new_take(sealed, size + sizeof seal);
}

bool blob_seal_file(const char *path, GError **error)
{
    g_auto(FileDescriptor) fd = open(path, O_RDWR | O_CLOEXEC);
    const off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    if (size < 0)
        return files_fail(error, "write", path);
    Seal seal;
    return seal_of_file(fd, (uint64_t)size, path, &seal, error) && files_write(fd, &seal, sizeof seal, path, error);
}

GBytes *blob_unseal(GBytes *sealed, const char *key, GError **error)
{
    size_t size;
    const char *data = g_bytes_get_data(sealed, &size);
    if (size >= sizeof(Seal)) {
        size -= sizeof(Seal);
        const Seal expected = seal_of(size, libdeflate_crc32(0, data, size));
        if (memcmp(data + size, &expected, sizeof expected) == 0)
            return g_bytes_new_from_bytes(sealed, 0, size);
    }
    fail_damaged(key, error);
    return NULL;
}

bool blob_check_file(int fd, const char *key, uint64_t *content_size, GError **error)
{
    Seal stored, expected;
    const off_t size = lseek(fd, 0, SEEK_END) - (off_t)sizeof stored;
    if (size < 0)
        return fail_damaged(key, error);
    if (pread(fd, &stored, sizeof stored, size) != sizeof stored)
        return files_fail(error, "read", key);
    *content_size = (uint64_t)size;
    return seal_of_file(fd, *content_size, key, &expected, error) &&
           (memcmp(&stored, &expected, sizeof stored) == 0 || fail_damaged(key, error));
}
