/* A numbered list of byte strings, read in place. index/format.h gives its layout. */
#pragma once

#include "base/cursor.h"

typedef struct {
    GArray *offsets; /* uint32_t */
    GString *bytes;
} ListWriter;

void list_writer_init(ListWriter *writer);
void list_writer_clear(ListWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ListWriter, list_writer_clear)
/* Each returns the item's number. Text is stored with its NUL. */
uint32_t list_writer_add(ListWriter *writer, const void *item, size_t size);
uint32_t list_writer_add_text(ListWriter *writer, const char *text);
/* The list's bytes, which must be stored at a multiple of 4. */
GBytes *list_writer_finish(const ListWriter *writer);

typedef struct {
    uint32_t count;
    const uint32_t *offsets;
    const char *bytes;
    size_t size;
} List;

typedef struct {
    const char *text;
    size_t length;
} ListItem;

/* Borrows the bytes. Items are checked as they are read: a damaged or absent one is empty. */
bool list_open(List *list, Cursor bytes, GError **error);

static inline ListItem list_item(const List *list, size_t number)
{
    if (number >= list->count || list->offsets[number] >= list->offsets[number + 1] ||
        list->offsets[number + 1] > list->size)
        return (ListItem){"", 0};
    return (ListItem){list->bytes + list->offsets[number], list->offsets[number + 1] - list->offsets[number]};
}

/* An item that was added as text. Its length leaves out the NUL. */
static inline ListItem list_text(const List *list, size_t number)
{
    ListItem item = list_item(list, number);
    return item.length && !item.text[item.length - 1] ? (ListItem){item.text, item.length - 1} : (ListItem){"", 0};
}
