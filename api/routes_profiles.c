#include <string.h>

#include "api/routes.h"
#include "service/publish.h"
#include "service/pull.h"

static bool reply_with_file(Request *request, const VersionFile *file, const char *caching, GError **error)
{
    const char *known = request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);
    if (known && (strstr(known, file->digest) || strcmp(known, "*") == 0)) {
        request_reply(request, MHD_HTTP_NOT_MODIFIED, NULL,
                      MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
    } else {
        const ProfileFormat *format = profile_format_parse(file->format, NULL);
        g_autoptr(GBytes) bytes = publish_read(request->service, file, error);
        if (!bytes)
            return false;
        request_reply_bytes(request, MHD_HTTP_OK, format ? format->media_type : "application/octet-stream", bytes);
    }
    request_add_header(request, MHD_HTTP_HEADER_ETAG, "\"%s\"", file->digest);
    request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "%s", caching);
    request_add_header(request, "Anneal-Format", "%s", file->format);
    return true;
}

static bool reply_with_line(Request *request, bool fresh, GError **error)
{
    const PullQuery query = {
        .name = request->parameters[0],
        .format = request_query(request, "format"),
        .release = request_query(request, "release"),
        .build_id = request_query(request, "build_id"),
        .arch = request_query(request, "arch"),
        .probes = request_query(request, "probes"),
        .select = request_query(request, "select"),
        .fresh = fresh,
    };
    Pulled pulled;
    if (!request_check_query(
            request, (const char *[]){"format", "release", "build_id", "arch", "probes", "select", NULL}, error) ||
        !pull_latest(request->service, &request->caller, &query, &pulled, error) ||
        !reply_with_file(request, &pulled.file, "private, no-cache", error))
        return false;
    request_add_header(request, "Anneal-Flavor", "%s", pulled.flavor);
    request_add_header(request, "Anneal-Build-Id", "%s", pulled.build.text);
    request_add_header(request, "Anneal-Samples", "%" G_GINT64_FORMAT, pulled.samples);
    request_add_header(request, "Anneal-Ready-Percent", "%d", (int)(100 * MIN(pulled.readiness, 1)));
    if (pulled.is_pinned)
        request_add_header(request, "Anneal-Pinned", "yes");
    return true;
}

bool route_latest(Request *request, GError **error)
{
    return reply_with_line(request, false, error);
}

bool route_fresh(Request *request, GError **error)
{
    return reply_with_line(request, true, error);
}

bool route_version(Request *request, GError **error)
{
    Pulled pulled;
    return request_check_query(request, (const char *[]){"format", NULL}, error) &&
           pull_version(request->service, &request->caller, request->parameters[0], request->parameters[1],
                        request_query(request, "format"), &pulled, error) &&
           reply_with_file(request, &pulled.file, "private, max-age=31536000, immutable", error);
}
