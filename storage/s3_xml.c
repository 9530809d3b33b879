#include "storage/s3_xml.h"

enum { ROOT = 1, CHILD, GRANDCHILD };

typedef struct {
    json_t *root, *child;
    GString *text;
    int depth;
} Reader;

static void on_start(GMarkupParseContext *context G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                     const char **attributes G_GNUC_UNUSED, const char **values G_GNUC_UNUSED, void *data,
                     GError **error G_GNUC_UNUSED)
{
    Reader *reader = data;
    g_string_truncate(reader->text, 0);
    if (++reader->depth == GRANDCHILD && !reader->child)
        reader->child = json_object();
}

static void on_text(GMarkupParseContext *context G_GNUC_UNUSED, const char *text, gsize size, void *data,
                    GError **error G_GNUC_UNUSED)
{
    g_string_append_len(((Reader *)data)->text, text, (gssize)size);
}

static void on_end(GMarkupParseContext *context G_GNUC_UNUSED, const char *name, void *data,
                   GError **error G_GNUC_UNUSED)
{
    Reader *reader = data;
    const int depth = reader->depth--;
    if (depth == CHILD && reader->child) {
        if (!json_is_array(json_object_get(reader->root, name)))
            json_object_set_new(reader->root, name, json_array());
        json_array_append_new(json_object_get(reader->root, name), g_steal_pointer(&reader->child));
    } else if (depth == CHILD || depth == GRANDCHILD) {
        json_object_set_new(depth == CHILD ? reader->root : reader->child, name, json_string(reader->text->str));
    }
}

json_t *s3_xml_parse(GBytes *xml)
{
    static const GMarkupParser parser = {.start_element = on_start, .end_element = on_end, .text = on_text};
    g_autoptr(json_t) root = json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    Reader reader = {.root = root, .text = text};
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &reader, NULL);
    size_t size;
    const char *data = g_bytes_get_data(xml, &size);
    bool is_whole = size && g_markup_parse_context_parse(context, data, (gssize)size, NULL) &&
                    g_markup_parse_context_end_parse(context, NULL);
    json_decref(reader.child);
    return is_whole ? g_steal_pointer(&root) : NULL;
}
