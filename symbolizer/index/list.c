#include "symbolizer/index/list.h"

#include <string.h>

void list_writer_init(ListWriter *writer)
{
    writer->offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    writer->bytes = g_string_new(NULL);
}

void list_writer_clear(ListWriter *writer)
{
    g_array_unref(writer->offsets);
    g_string_free(writer->bytes, TRUE);
}

uint32_t list_writer_add(ListWriter *writer, const void *item, size_t size)
{
    uint32_t end = g_string_append_len(writer->bytes, item, (gssize)size)->len;
    return g_array_append_val(writer->offsets, end)->len - 2;
}

uint32_t list_writer_add_text(ListWriter *writer, const char *text)
{
    return list_writer_add(writer, text, strlen(text) + 1);
}

GBytes *list_writer_finish(const ListWriter *writer)
{
    uint32_t count = writer->offsets->len - 1;
    GString *list = g_string_new_len((const char *)&count, sizeof count);
    g_string_append_len(list, writer->offsets->data, (gssize)(writer->offsets->len * sizeof(uint32_t)));
    g_string_append_len(list, writer->bytes->str, (gssize)writer->bytes->len);
    return g_string_free_to_bytes(list);
}

bool list_open(List *list, Cursor bytes, GError **error)
{
    uint32_t count;
    const uint8_t *offsets;
    if (!cursor_u32(&bytes, &count, error) ||
        !cursor_take(&bytes, ((uint64_t)count + 1) * sizeof(uint32_t), &offsets, error))
        return false;
    *list = (List){count, (const uint32_t *)offsets, (const char *)bytes.at, cursor_remaining(&bytes)};
    return true;
}
