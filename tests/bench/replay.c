#include "replay.h"

#include <batch.pb-c.h>
#include <string.h>
#include <zstd.h>

#include "wire/batch.h"
#include "wire/frame.h"

#define NS_PER_S INT64_C(1000000000)

enum { COMPRESSION_LEVEL = 3, TAIL_BYTES = 512 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

/* Each window is unpacked twice: one copy stays as it was recorded, and the other is changed and sent. */
typedef struct {
    const Pb__Batch *recorded;
    Pb__Batch *changed;
} Window;

struct Replay {
    Arena *arena;
    GPtrArray *windows;
};

void replay_free(Replay *replay)
{
    g_ptr_array_unref(replay->windows);
    g_ptr_array_unref(replay->arena);
    g_free(replay);
}

Replay *replay_open(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    if (!file)
        return NULL;
    g_autoptr(Replay) replay = g_memdup2(&(Replay){arena_new(), g_ptr_array_new()}, sizeof(Replay));
    g_autoptr(GBytes) all = g_mapped_file_get_bytes(file);
    for (Cursor cursor = cursor_from_bytes(all); !cursor_at_end(&cursor);) {
        g_autoptr(GBytes) bytes = batch_file_next(&cursor, error);
        if (!bytes)
            return NULL;
        Window *window = arena_array(replay->arena, 1, sizeof *window);
        window->recorded = frame_unpack(bytes, &pb__batch__descriptor, BATCH_MAX_UNPACKED_BYTES, replay->arena, error);
        if (!window->recorded)
            return NULL;
        window->changed = frame_unpack(bytes, &pb__batch__descriptor, BATCH_MAX_UNPACKED_BYTES, replay->arena, NULL);
        g_ptr_array_add(replay->windows, window);
    }
    if (!replay->windows->len) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "%s has no batches", path);
        return NULL;
    }
    return g_steal_pointer(&replay);
}

/* A linear congruential generator, with the constants of Knuth's MMIX. */
static uint32_t draw(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(*state >> 32);
}

/* Rounds at random, so that a count of 1 varies too. */
static uint64_t vary(uint64_t count, uint64_t *state)
{
    uint32_t bits = draw(state);
    return count + ((count * (bits >> 17) + (bits & 0xffff)) >> 16);
}

static void replace_build_id(ProtobufCBinaryData *field, ProtobufCBinaryData recorded, const json_t *build_ids)
{
    BuildId id;
    build_id_from_bytes(&id, recorded.data, recorded.len, NULL);
    const char *other = json_text(build_ids, build_id_hex(&id).text);
    if (other)
        build_id_parse(&id, other, NULL);
    memcpy(field->data, id.bytes, field->len);
}

/* Branches are told by their ranges, so they follow. */
static void change_rows(Pb__Rows *rows, const Pb__Rows *recorded, unsigned factor, uint64_t *state)
{
    if (!rows)
        return;
    rows->scale = recorded->scale * factor;
    for (size_t i = 0; i < rows->n_count; i++)
        rows->count[i] = vary(recorded->count[i], state);
}

static void change_binaries(Window *window, const json_t *build_ids, unsigned factor, uint64_t *state)
{
    Pb__Batch *batch = window->changed;
    batch->samples_taken = window->recorded->samples_taken;
    for (size_t i = 0; i < batch->n_binaries; i++) {
        Pb__Binary *binary = batch->binaries[i];
        const Pb__Binary *recorded = window->recorded->binaries[i];
        replace_build_id(&binary->build_id, recorded->build_id, build_ids);
        binary->samples = vary(recorded->samples, state) * factor;
        batch->samples_taken += binary->samples - recorded->samples;
        change_rows(binary->counts->ranges, recorded->counts->ranges, factor, state);
        change_rows(binary->counts->points, recorded->counts->points, factor, state);
        if (binary->counts->branches)
            binary->counts->branches->scale = recorded->counts->branches->scale * factor;
    }
}

/* Returns their samples. */
static uint64_t change_stacks(Pb__Stacks *stacks, const Pb__Stacks *recorded, const json_t *build_ids, unsigned factor,
                              uint64_t *state)
{
    uint64_t samples = 0;
    for (size_t i = 0; i < stacks->n_modules; i++)
        replace_build_id(&stacks->modules[i]->build_id, recorded->modules[i]->build_id, build_ids);
    Pb__EventStacks *event = stacks->events[0];
    const Pb__EventStacks *original = recorded->events[0];
    for (size_t i = 0; i < event->n_samples; i++) {
        event->samples[i] = vary(original->samples[i], state) * factor;
        event->value[i] = original->value[i] / original->samples[i] * event->samples[i];
        samples += event->samples[i];
    }
    return samples;
}

static GBytes *compress_start(const Pb__Batch *batch)
{
    g_autofree uint8_t *packed = g_malloc(protobuf_c_message_get_packed_size(&batch->base));
    ZSTD_inBuffer in = {packed, protobuf_c_message_pack(&batch->base, packed), 0};
    ZSTD_outBuffer out = {g_malloc(ZSTD_compressBound(in.size)), ZSTD_compressBound(in.size), 0};
    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setPledgedSrcSize(context, in.size + TAIL_BYTES);
    if (ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush) != 0)
        g_error("cannot compress a batch");
    return g_bytes_new_take(g_realloc(out.dst, out.pos), out.pos);
}

Body replay_body(Replay *replay, const json_t *build_ids, unsigned factor, uint64_t seed)
{
    uint64_t state = seed * UINT64_C(0x9e3779b97f4a7c15);
    Window *window = replay->windows->pdata[draw(&state) % replay->windows->len];
    Pb__Batch *batch = window->changed;
    change_binaries(window, build_ids, factor, &state);
    uint64_t stack_samples = change_stacks(batch->stacks, window->recorded->stacks, build_ids, factor, &state);
    return (Body){compress_start(batch), batch->samples_taken, stack_samples};
}

/* In protobuf, later fields replace or add to earlier ones. */
static void pack_tail(const Sender *sender, uint8_t tail[TAIL_BYTES])
{
    static const char *const reading_names[] = {"cpu_busy", "cpu_steal", "pressure_cpu", "pressure_memory", "ipc"};
    g_autoptr(Arena) arena = arena_new();
    Pb__Batch batch = PB__BATCH__INIT;
    const uint32_t id[] = {g_random_int(), g_random_int(), g_random_int(), g_random_int()};
    batch.id = (ProtobufCBinaryData){sizeof id, (uint8_t *)id};
    batch.host = (char *)sender->host;
    batch.service = (char *)sender->service;
    batch.start_ns = sender->start_s * NS_PER_S;
    batch.end_ns = sender->end_s * NS_PER_S;
    Pb__Label *zone = arena_message(arena, &pb__label__descriptor);
    zone->key = "zone";
    zone->value = (char *)sender->zone;
    batch.labels = &zone;
    batch.n_labels = 1;
    COLUMN(&batch, telemetry, G_N_ELEMENTS(reading_names));
    for (size_t i = 0; i < G_N_ELEMENTS(reading_names); i++) {
        Pb__Reading *reading = APPEND(&batch, telemetry, arena_message(arena, &pb__reading__descriptor));
        reading->name = (char *)reading_names[i];
        reading->value = g_random_double();
    }
    /* The frame's size is settled, so a long model name fills it, after two bytes of tag and two of length. */
    g_autofree char *filler = g_strnfill(TAIL_BYTES - protobuf_c_message_get_packed_size(&batch.base) - 4, 'x');
    batch.cpu_model = filler;
    protobuf_c_message_pack(&batch.base, tail);
}

GBytes *replay_batch(const Body *body, const Sender *sender)
{
    /* The header of a last block that is not compressed (RFC 8878, 3.1.1.2). */
    const uint8_t header[] = {(TAIL_BYTES << 3 | 1) & UINT8_MAX, TAIL_BYTES >> 5, 0};
    uint8_t tail[TAIL_BYTES];
    pack_tail(sender, tail);
    size_t size = g_bytes_get_size(body->start);
    GByteArray *frame = g_byte_array_sized_new(size + sizeof header + sizeof tail);
    g_byte_array_append(frame, g_bytes_get_data(body->start, NULL), size);
    g_byte_array_append(frame, header, sizeof header);
    return g_byte_array_free_to_bytes(g_byte_array_append(frame, tail, sizeof tail));
}
