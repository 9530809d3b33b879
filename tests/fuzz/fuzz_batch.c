/* The input is tried as a frame, and as the content of one: a checksum would hide the decoders from the fuzzer. */
#include <zstd.h>

#include "wire/batch.h"

static void decode(GBytes *bytes)
{
    g_autoptr(Counts) counts = counts_decode(bytes, NULL);
    g_autoptr(Batch) batch = batch_decode(bytes, NULL);
    if (!batch)
        return;
    g_autoptr(GBytes) encoded = batch_encode(batch);
    g_autoptr(Batch) again = batch_decode(encoded, NULL);
    g_assert(again && again->samples_taken == batch->samples_taken);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) raw = g_bytes_new_static(data, size);
    decode(raw);

    static const uint8_t version_and_id[4 + BATCH_ID_BYTES] = {1 << 3, 1, 2 << 3 | 2, BATCH_ID_BYTES};
    g_autoptr(GByteArray) content = g_byte_array_new();
    if (size % 2)
        g_byte_array_append(content, version_and_id, sizeof version_and_id);
    g_byte_array_append(content, data, size);
    size_t room = ZSTD_compressBound(content->len);
    void *frame = g_malloc(room);
    g_autoptr(GBytes) framed = g_bytes_new_take(frame, ZSTD_compress(frame, room, content->data, content->len, 1));
    decode(framed);
    return 0;
}
