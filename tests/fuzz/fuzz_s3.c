/* S3's replies, and the URL that names a bucket. */
#include <stdlib.h>

#include "storage/s3_settings.h"
#include "storage/s3_xml.h"

/* Each byte below 8 stands for a tag, so that most inputs are nearly XML. */
static GBytes *spell_out(const uint8_t *data, size_t size)
{
    static const char *const tags[] = {"<Contents>", "</Contents>", "<Key>", "</Key>", "<a/>", "&amp;", "<!--", "-->"};
    GString *xml = g_string_new("<List>");
    for (size_t i = 0; i < size; i++) {
        if (data[i] < G_N_ELEMENTS(tags))
            g_string_append(xml, tags[data[i]]);
        else
            g_string_append_c(xml, (char)data[i]);
    }
    return g_string_free_to_bytes(g_string_append(xml, "</List>"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) xml = spell_out(data, size);
    json_decref(s3_xml_parse(xml));

    g_autofree char *text = g_strndup((const char *)data, size);
    g_autofree char *url = g_strconcat("s3://b", text, NULL);
    S3Place place = {0};
    if (s3_place_parse(url, &place, NULL) && *place.prefix && !g_str_has_suffix(place.prefix, "/"))
        abort();
    s3_place_clear(&place);
    return 0;
}
