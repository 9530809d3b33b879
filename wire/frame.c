#include "wire/frame.h"

#include <zstd.h>

#include "wire/columns.h"

enum {
    COMPRESSION_LEVEL = 3,
    /* Each zstd block has its own entropy code, and a message's columns differ, so small blocks compress better. */
    BLOCKS = 64,
    LEAST_BLOCK_BYTES = 2048,
    BLOCK_OVERHEAD = 8,
    /* A one-byte varint is copied, and unpacks to eight; no message of ours grows more, but for its few structs. */
    UNPACKED_GROWTH = 9,
    GROWTH_AT_LIMIT = 2,
    STRUCT_ALLOWANCE = 32 << 20,
    ALLOCATION_OVERHEAD = 32,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)

Arena *arena_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void *arena_array(Arena *arena, size_t count, size_t size)
{
    void *memory = g_malloc0_n(MAX(count, 1), size);
    g_ptr_array_add(arena, memory);
    return memory;
}

void *arena_message(Arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_array(arena, 1, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

GBytes *frame_pack(const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    g_autofree uint8_t *packed = g_malloc(size + 1);
    protobuf_c_message_pack(message, packed);

    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(context, size);
    size_t block = MAX(LEAST_BLOCK_BYTES, size / BLOCKS), room = ZSTD_compressBound(size) + BLOCKS * BLOCK_OVERHEAD;
    ZSTD_outBuffer frame = {g_malloc(room), room, 0};
    ZSTD_inBuffer input = {packed, 0, 0};
    do {
        input.size = MIN(size, input.size + block);
        size_t left = ZSTD_compressStream2(context, &frame, &input, input.size < size ? ZSTD_e_flush : ZSTD_e_end);
        if (left)
            g_error("zstd: %s", ZSTD_getErrorName(left));
    } while (input.size < size);
    return g_bytes_new_take(g_realloc(frame.dst, frame.pos), frame.pos);
}

static void *decompress(GBytes *frame, size_t limit, size_t *size, GError **error)
{
    size_t frame_size;
    const void *data = g_bytes_get_data(frame, &frame_size);
    size_t used = ZSTD_findFrameCompressedSize(data, frame_size);
    if (ZSTD_isError(used) || used != frame_size) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "it is cut short or is not one zstd frame (%s)",
                  ZSTD_isError(used) ? ZSTD_getErrorName(used) : "bytes follow the frame");
        return NULL;
    }
    unsigned long long declared = ZSTD_getFrameContentSize(data, frame_size);
    if (declared == ZSTD_CONTENTSIZE_UNKNOWN) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "its zstd frame does not state its size");
        return NULL;
    }
    if (declared > limit) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, NULL, "it unpacks to %llu bytes, past the limit of %zu", declared,
                  limit);
        return NULL;
    }
    g_autofree void *content = g_malloc(declared + 1);
    *size = ZSTD_decompress(content, declared, data, frame_size);
    if (ZSTD_isError(*size)) {
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "it is corrupt (%s)", ZSTD_getErrorName(*size));
        return NULL;
    }
    return g_steal_pointer(&content);
}

typedef struct {
    Arena *arena;
    size_t left;
    bool exceeded;
} Budget;

static void *budget_allocate(void *data, size_t size)
{
    Budget *budget = data;
    budget->exceeded |= size + ALLOCATION_OVERHEAD > budget->left;
    if (budget->exceeded)
        return NULL;
    budget->left -= size + ALLOCATION_OVERHEAD;
    g_ptr_array_add(budget->arena, g_malloc(MAX(size, 1)));
    return budget->arena->pdata[budget->arena->len - 1];
}

static void leave_to_arena(G_GNUC_UNUSED void *data, G_GNUC_UNUSED void *memory)
{
}

void *frame_unpack(GBytes *frame, const ProtobufCMessageDescriptor *type, size_t limit, Arena *arena, GError **error)
{
    size_t size;
    g_autofree uint8_t *packed = decompress(frame, limit, &size, error);
    if (!packed)
        return NULL;
    Budget budget = {arena, MIN(size * UNPACKED_GROWTH, limit * GROWTH_AT_LIMIT) + STRUCT_ALLOWANCE, false};
    ProtobufCAllocator allocator = {budget_allocate, leave_to_arena, &budget};
    void *message = protobuf_c_message_unpack(columns_view_of(type), &allocator, size, packed);
    if (message && !columns_decode(message, type, &allocator))
        message = NULL;
    if (budget.exceeded)
        error_set(error, ANNEAL_ERROR_TOO_LARGE, NULL, "it has too many parts for its size");
    else if (!message)
        error_set(error, ANNEAL_ERROR_INVALID, NULL, "it is not a valid %s message", type->short_name);
    return budget.exceeded ? NULL : message;
}
