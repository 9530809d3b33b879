#include "symbolizer/index/text_pool.h"

#include <stdatomic.h>
#include <zstd.h>

#include "base/log.h"
#include "symbolizer/demangle.h"
#include "symbolizer/index/format.h"
#include "symbolizer/parallel.h"

void text_pool_init(TextPool *pool)
{
    list_writer_init(&pool->list);
    list_writer_add_text(&pool->list, "");
    pool->numbers = g_hash_table_new(g_str_hash, g_str_equal);
}

void text_pool_clear(TextPool *pool)
{
    list_writer_clear(&pool->list);
    g_hash_table_unref(pool->numbers);
}

static bool has_control_character(const char *text)
{
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0))
            return true;
    }
    return false;
}

static uint32_t add_printable(ListWriter *list, const char *text)
{
    g_autofree char *escaped = has_control_character(text) ? log_printable(text) : NULL;
    return list_writer_add_text(list, escaped ? escaped : text);
}

uint32_t text_pool_number(TextPool *pool, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(pool->numbers, text));
    if (!number) {
        number = add_printable(&pool->list, text);
        g_hash_table_insert(pool->numbers, (char *)text, GUINT_TO_POINTER(number));
    }
    return number;
}

typedef struct {
    const List *names;
    ZSTD_CCtx **compressors; /* by worker */
    GString **frames;        /* by chunk; NULL if none of its names is mangled */
    atomic_uint_fast64_t readable_bytes;
} Demangling;

static void demangle_chunk(void *data, size_t chunk, unsigned worker)
{
    Demangling *work = data;
    g_auto(ListWriter) list;
    list_writer_init(&list);
    g_autoptr(GString) readable = g_string_new(NULL);
    for (size_t i = 0; i < NAMES_PER_CHUNK; i++) {
        const char *name = list_text(work->names, chunk * NAMES_PER_CHUNK + i).text;
        add_printable(&list, demangle(name, MAX_READABLE_NAME_BYTES, readable) ? readable->str : "");
    }
    if (list.bytes->len == NAMES_PER_CHUNK)
        return;

    g_autoptr(GBytes) plain = list_writer_finish(&list);
    size_t size = g_bytes_get_size(plain);
    if (!work->compressors[worker])
        work->compressors[worker] = ZSTD_createCCtx();
    g_autofree char *frame = g_malloc(ZSTD_compressBound(size));
    size_t length = work->compressors[worker]
                        ? ZSTD_compressCCtx(work->compressors[worker], frame, ZSTD_compressBound(size),
                                            g_bytes_get_data(plain, NULL), size, 1)
                        : 0;
    if (length == 0 || ZSTD_isError(length))
        g_error("failed to allocate memory for zstd");
    work->frames[chunk] = g_string_new_len(frame, (gssize)length);
    work->readable_bytes += size;
}

GBytes *text_pool_demangle(const List *names, unsigned threads, uint64_t *readable_bytes)
{
    size_t chunks = (names->count + NAMES_PER_CHUNK - 1) / NAMES_PER_CHUNK;
    g_autofree ZSTD_CCtx **compressors = g_new0(ZSTD_CCtx *, threads);
    g_autofree GString **frames = g_new0(GString *, chunks);
    Demangling work = {.names = names, .compressors = compressors, .frames = frames};
    parallel_run(chunks, threads, demangle_chunk, &work);
    for (unsigned i = 0; i < threads; i++)
        ZSTD_freeCCtx(compressors[i]);

    g_auto(ListWriter) list;
    list_writer_init(&list);
    for (size_t i = 0; i < chunks; i++) {
        g_autoptr(GString) frame = frames[i];
        list_writer_add(&list, frame ? frame->str : "", frame ? frame->len : 0);
    }
    *readable_bytes += work.readable_bytes;
    return list_writer_finish(&list);
}
