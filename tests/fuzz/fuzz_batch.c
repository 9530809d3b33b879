/* The input is tried as a frame, and as the content of one: a checksum would hide the decoders from the fuzzer. It is
 * also tried as edits to a sound batch, whose columns and totals agree as random ones never would. */
#include <string.h>
#include <zstd.h>

#include "wire/batch.h"

static bool decode(GBytes *bytes)
{
    g_autoptr(Counts) counts = counts_decode(bytes, NULL);
    g_autoptr(Batch) batch = batch_decode(bytes, NULL);
    if (!batch)
        return false;
    g_autoptr(GBytes) encoded = batch_encode(batch);
    g_autoptr(Batch) again = batch_decode(encoded, NULL);
    g_assert(again && again->samples_taken == batch->samples_taken);
    return true;
}

static GByteArray *sound_content(void)
{
    g_autoptr(Batch) batch = batch_new();
    memset(batch->id, 1, sizeof batch->id);
    g_hash_table_insert(batch->labels, g_strdup("key"), g_strdup("value"));
    batch_add_reading(batch, "load", 1);
    tally_add(batch->dropped, "lost", 1);
    batch->samples_taken = 3;
    BuildId id;
    build_id_parse(&id, "0123456789abcdef", NULL);
    BatchBinary *binary = batch_add_binary(batch, &id, "/a");
    binary->samples = binary->traced = 2;
    tally_add(binary->trace_ends, "depth", 2);
    EventStacks *event = stacks_event(batch->stacks, EVENT_CPU);
    for (uint64_t at = 16; at < 64; at += 16) {
        counts_add(binary->counts, COUNT_RANGE, (CountRow){at, at + 8, at, 2});
        counts_add(binary->counts, COUNT_BRANCH, (CountRow){at + 8, at + 16, at, 0});
        counts_add(binary->counts, COUNT_POINT, (CountRow){at, at, 1, 0});
        const uint32_t frames[] = {stacks_native_frame(batch->stacks, stacks_module(batch->stacks, &id, "/a"), at),
                                   stacks_named_frame(batch->stacks, FRAME_PYTHON, "f\ng\n1")};
        event_stacks_add(event, frames, (Stack){.depth = G_N_ELEMENTS(frames), .samples = 1, .value = at});
    }
    g_autoptr(GBytes) frame = batch_encode(batch);
    size_t frame_size;
    const void *packed = g_bytes_get_data(frame, &frame_size);
    GByteArray *content = g_byte_array_set_size(g_byte_array_new(), ZSTD_getFrameContentSize(packed, frame_size));
    ZSTD_decompress(content->data, content->len, packed, frame_size);
    return content;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint8_t version_and_id[4 + BATCH_ID_BYTES] = {1 << 3, 1, 2 << 3 | 2, BATCH_ID_BYTES};
    static GByteArray *sound;
    sound = sound ? sound : sound_content();
    g_autoptr(GBytes) raw = g_bytes_new_static(data, size);
    decode(raw);

    g_autoptr(GByteArray) content = g_byte_array_new();
    if (size % 3 == 0) {
        g_byte_array_append(content, sound->data, sound->len);
        for (size_t i = 0; i < size; i += 3)
            content->data[(data[i] | data[i + 1] << 8) % sound->len] = data[i + 2];
    } else {
        g_byte_array_append(content, version_and_id, size % 3 == 1 ? sizeof version_and_id : 0);
        g_byte_array_append(content, data, size);
    }
    size_t room = ZSTD_compressBound(content->len);
    void *frame = g_malloc(room);
    g_autoptr(GBytes) framed = g_bytes_new_take(frame, ZSTD_compress(frame, room, content->data, content->len, 1));
    bool is_accepted = decode(framed);
    g_assert(is_accepted || size > 0);
    return 0;
}
