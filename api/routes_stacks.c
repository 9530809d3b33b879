#include <sodium.h>
#include <string.h>

#include "api/routes.h"
#include "service/gzip.h"
#include "service/stacks/named.h"
#include "service/stacks/views.h"

enum { MAX_FILE_NAME_BYTES = 50, GZIP_LEVEL = 1 };

/* Should a name ever get past the escaping, a browser still runs no script but the flame graph's own. */
static void add_content_policy(Request *request)
{
    uint8_t hash[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(hash, (const uint8_t *)flame_graph_script, strlen(flame_graph_script));
    g_autofree char *text = g_base64_encode(hash, sizeof hash);
    request_add_header(request, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY,
                       "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'", text);
}

static void add_unnamed_build(Request *request, const StacksAnswer *answer)
{
    g_autofree char *file = g_path_get_basename(answer->unnamed_path);
    file[MIN(strlen(file), MAX_FILE_NAME_BYTES)] = '\0';
    g_autofree char *escaped = g_uri_escape_string(file, "+", FALSE);
    request_add_header(request, "Anneal-Unnamed-Build-Id", "%s", build_id_hex(&answer->unnamed_build).text);
    request_add_header(request, "Anneal-Unnamed-File", "%s", escaped);
    request_add_header(request, "Anneal-Unnamed-Percent", "%.0f", 100 * answer->unnamed_share);
}

static StacksQuery query_of(const Request *request)
{
    return (StacksQuery){
        .service = request_query(request, "service"),
        .host = request_query(request, "host"),
        .build_id = request_query(request, "build_id"),
        .job = request_query(request, "job"),
        .since = request_query(request, "since"),
        .until = request_query(request, "until"),
        .select = request_query(request, "select"),
        .base = request_query(request, "base"),
        .event = request_query(request, "event"),
        .group_by = request_query(request, "group_by"),
        .format = request_query(request, "format"),
        .wait = request_query(request, "wait"),
    };
}

static void reply_stacks(Request *request, const StacksAnswer *answer)
{
    bool is_zipped = request_accepts_gzip(request) && strcmp(answer->media_type, "application/octet-stream") != 0;
    g_autoptr(GBytes) body =
        is_zipped ? gzip_compress(g_bytes_get_data(answer->bytes, NULL), g_bytes_get_size(answer->bytes), GZIP_LEVEL)
                  : g_bytes_ref(answer->bytes);
    request_reply_bytes(request, MHD_HTTP_OK, answer->media_type, body);
    request_add_encoding(request, is_zipped);
}

bool route_stacks(Request *request, GError **error)
{
    static const char *const parameters[] = {"service", "host",  "build_id", "job",    "since", "until", "select",
                                             "base",    "event", "group_by", "format", "wait",  NULL};
    const StacksQuery query = query_of(request);
    g_auto(StacksAnswer) answer = {0};
    if (!request_check_query(request, parameters, error) ||
        !stacks_query(request->service, &request->caller, &query, &answer, error))
        return false;
    reply_stacks(request, &answer);
    add_content_policy(request);
    request_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "private, no-cache");
    request_add_header(request, "Anneal-Unit", "%s", answer.unit);
    request_add_header(request, "Anneal-Samples", "%" G_GUINT64_FORMAT, answer.samples);
    request_add_header(request, "Anneal-Dropped", "%" G_GUINT64_FORMAT, answer.dropped);
    if (answer.unnamed_path)
        add_unnamed_build(request, &answer);
    return true;
}

bool route_stack_choices(Request *request, GError **error)
{
    const StacksQuery query = query_of(request);
    return request_check_query(request, (const char *[]){"service", "since", NULL}, error) &&
           request_reply_json(request, stacks_choices(request->service, &request->caller, &query, error));
}

bool route_stack_timeline(Request *request, GError **error)
{
    static const char *const parameters[] = {"service", "host",   "job",   "build_id", "since",
                                             "until",   "select", "event", NULL};
    const StacksQuery query = query_of(request);
    return request_check_query(request, parameters, error) &&
           request_reply_json(request, stacks_timeline(request->service, &request->caller, &query, error));
}
