#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "pgo/recording.h"

typedef struct {
    HttpClient *client;
    const char *service, *host;
    char **labels;
    int64_t samples, repeated, dropped;
} Import;

static bool send_batch(Batch *batch, void *data, GError **error)
{
    Import *import = data;
    if (import->service)
        batch_set_text(&batch->service, import->service);
    if (import->host)
        batch_set_text(&batch->host, import->host);
    for (char **label = import->labels; label && *label; label++) {
        const char *equals = strchr(*label, '=');
        g_hash_table_insert(batch->labels, g_strndup(*label, equals - *label), g_strdup(equals + 1));
    }
    g_autoptr(GBytes) encoded = batch_encode(batch);
    const HttpRequest request = {.method = "POST", .path = "/v1/batches", .bytes = encoded};
    g_autoptr(json_t) reply = http_client_send_json(import->client, &request, error);
    if (!reply)
        return false;
    import->samples += (int64_t)batch->samples_taken;
    import->dropped += (int64_t)tally_total(batch->dropped);
    import->repeated += json_flag(reply, "duplicate") ? (int64_t)batch->samples_taken : 0;
    return true;
}

bool cmd_import(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "INPUT...",
        "Uploads recordings: a sampler's --output file, perf.data, or `perf script` text.\n"
        "One that is imported twice counts once.",
        "anneal import perf.data --service search", 1, G_MAXINT - 1};
    g_autofree char *binary = NULL, *service = NULL, *host = NULL;
    g_auto(GStrv) labels = NULL;
    const GOptionEntry entries[] = {
        {"binary", 0, 0, G_OPTION_ARG_FILENAME, &binary, "Keep only this binary's samples; needed if it has moved",
         "FILE"},
        {"service", 0, 0, G_OPTION_ARG_STRING, &service, "The service that was recorded", "NAME"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &host, "The host that it ran on", "HOST"},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &labels, "A label to select it by; may be repeated", "KEY=VALUE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    for (char **label = labels; label && *label; label++)
        if (!strchr(*label, '='))
            return error_fail(error, ANNEAL_ERROR_USAGE, "write it like region=eu", "the label '%s' is not KEY=VALUE",
                              *label);
    if (!http_client_check(client, error))
        return false;

    for (int i = 1; i < argc; i++) {
        Import import = {.client = client, .service = service, .host = host, .labels = labels};
        g_autoptr(Progress) progress = progress_begin("importing %s", argv[i]);
        if (!recording_read(argv[i], &(RecordingOptions){.binary = binary, .progress = progress}, send_batch, &import,
                            error))
            return false;
        log_message("%s: %s samples, of which %s were dropped and %s had been imported before", argv[i],
                    report_count(import.samples).text, report_count(import.dropped).text,
                    report_count(import.repeated).text);
    }
    return true;
}
