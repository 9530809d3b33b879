/* The text that users give the server and its clients: selectors, times, routes, upstreams and lock files. */
#include <stdlib.h>

#include "api/routes.h"
#include "cli/lock_file.h"
#include "service/filter.h"
#include "symbolizer/debuginfod.h"

static void try_selector(const char *prefix, const char *text)
{
    g_autofree char *whole = g_strconcat(prefix, text, NULL);
    g_autoptr(json_t) selector = selector_parse(whole, NULL);
    if (!selector)
        return;
    /* Lines are found again by this text. */
    g_autofree char *stored = selector_text(selector);
    g_autoptr(json_t) again = json_loads(stored, 0, NULL);
    if (!json_equal(selector, again))
        abort();
    json_decref(filter_for_hour(selector, json_int(selector, "since") / 3600));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    try_selector("", text);
    try_selector("until=2027-01-31T14:", text);

    g_autofree char *path = g_strconcat("/v1/binaries/", text, NULL);
    g_auto(GStrv) parameters = NULL;
    routes_match("GET", path, &parameters, NULL);

    g_autofree char *url = g_strconcat("http://", text, NULL);
    upstream_free(upstream_parse(url, NULL));

    g_autofree char *digits = g_strnfill(63, 'a');
    g_autofree char *file = g_strconcat("name llvm ", digits, text, NULL);
    g_auto(GStrv) lines = g_strsplit(file, "\n", -1);
    g_autofree char *digest = NULL;
    if (lock_file_search(lines, "name llvm", &digest, NULL) && digest && !strcasestr(file, digest))
        abort();
    return 0;
}
