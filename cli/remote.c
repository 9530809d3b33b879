#include "cli/remote.h"
#include "base/progress.h"

HttpClient *remote_parse(const CommandHelp *help, const GOptionEntry *entries, int *argc, char ***argv, GError **error)
{
    g_auto(HttpClientOptions) options = {0};
    if (!options_parse(help, entries, http_client_option_group(&options), argc, argv, error))
        return NULL;
    return http_client_new(&options, error);
}

GString *remote_path(const char *prefix, ...)
{
    GString *path = g_string_new(prefix);
    va_list parts;
    va_start(parts, prefix);
    /* Escaped twice, since the server decodes a path before it splits it: a slash in a name must reach its check. */
    for (const char *part; (part = va_arg(parts, const char *));) {
        g_autofree char *escaped = g_uri_escape_string(*part ? part : " ", "+@", FALSE);
        g_string_append_uri_escaped(g_string_append_c(path, '/'), escaped, NULL, FALSE);
    }
    va_end(parts);
    return path;
}

GBytes *remote_fetch(HttpClient *client, const HttpRequest *request, const char *what, GError **error)
{
    g_autoptr(Progress) progress = progress_begin("the server is preparing %s", what);
    return http_client_send(client, request, error);
}

json_t *remote_call(HttpClient *client, const char *method, GString *path, json_t *body, GError **error)
{
    const HttpRequest request = {
        .method = method, .path = path->str, .json = body, .patience_s = REMOTE_LONG_PATIENCE_S};
    g_autoptr(Progress) progress = progress_begin("the server is working");
    json_t *reply = http_client_send_json(client, &request, error);
    g_string_free(path, TRUE);
    json_decref(body);
    return reply;
}
