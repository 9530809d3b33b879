#include <string.h>

#include "base/elf_identity.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/symbolize.h"

/* The first request for a build may have to wait for debuginfod and the indexer. */
enum { CHUNK_BYTES = 256 << 10, PATIENCE_S = 120 };

typedef struct {
    HttpClient *client;
    const char *path;
} Remote;

static bool answer_from_server(void *data, G_GNUC_UNUSED unsigned worker, const char *lines, size_t length,
                               GString *out, GError **error)
{
    const Remote *remote = data;
    g_autoptr(GBytes) body = g_bytes_new_static(lines, length);
    HttpRequest request = {.method = "POST", .path = remote->path, .bytes = body, .patience_s = PATIENCE_S};
    g_autoptr(GBytes) reply = remote_fetch(remote->client, &request, "the symbols", error);
    if (reply)
        g_string_append_len(out, g_bytes_get_data(reply, NULL), (gssize)g_bytes_get_size(reply));
    return reply != NULL;
}

static bool symbolize_remotely(SymbolizeOptions *options, const char *id_text, const HttpClientOptions *http,
                               GError **error)
{
    BuildId id;
    if (!elf_identity_from_go(id_text, strlen(id_text), &id) && !build_id_parse(&id, id_text, error))
        return false;
    g_autoptr(HttpClient) client = http_client_new(http, error);
    if (!client)
        return false;
    BuildIdHex hex = build_id_hex(&id);
    options->print.module = id_text;
    g_autofree char *query = sym_print_options_to_query(&options->print);
    g_autofree char *path = g_strconcat("/v1/symbolize?build_id=", hex.text, query, NULL);
    return symbolize_stream(options, &(Answerer){answer_from_server, &(Remote){client, path}, CHUNK_BYTES, 1}, error);
}

bool cmd_symbolize(int argc, char **argv, GError **error)
{
    g_auto(HttpClientOptions) http = {0};
    g_autofree char *id = NULL;
    const GOptionEntry entries[] = {
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &id, "Ask the server about this build, by its hex or Go id", "ID"},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *group = http_client_option_group(&http);
    g_option_group_add_entries(group, entries);
    g_auto(SymbolizeOptions) options = {0};
    if (!symbolize_parse(&options, group, argc, argv, error))
        return false;
    if (id && (options.binary || options.debug))
        return error_fail(error, ANNEAL_ERROR_USAGE, "give one of them", "--build-id and a file exclude each other");
    return id ? symbolize_remotely(&options, id, &http, error) : symbolize_locally(&options, error);
}
