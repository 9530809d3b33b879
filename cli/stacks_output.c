#include "cli/stacks_output.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/remote.h"
#include "cli/report.h"

enum { NOTABLE_PERCENT = 2 };

static const char *format_for(const char *output)
{
    static const char *const suffixes[][2] = {{".svg", "svg"},     {".csv", "csv"},    {".json", "json"},
                                              {".pprof", "pprof"}, {".prof", "pprof"}, {".pb.gz", "pprof"},
                                              {".pgo", "pprof"}};
    g_autofree char *lower = g_ascii_strdown(output ? output : "", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(lower, suffixes[i][0]))
            return suffixes[i][1];
    return "folded";
}

static int64_t header_number(const HttpClient *client, const char *name)
{
    const char *text = http_client_header(client, name);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

static void mention_unnamed(const HttpClient *client)
{
    int64_t percent = header_number(client, "Anneal-Unnamed-Percent");
    g_autofree char *file = g_uri_unescape_string(http_client_header(client, "Anneal-Unnamed-File"), NULL);
    const char *build_id = http_client_header(client, "Anneal-Unnamed-Build-Id");
    if (percent >= NOTABLE_PERCENT && file && build_id)
        log_message("%" G_GINT64_FORMAT "%% of these stacks end in code of %s (build %s) that has no names; they will "
                    "get them from `anneal register NAME BINARY [--debug FILE]` or the server's --debuginfod",
                    percent, file, build_id);
}

static void mention_dropped(const HttpClient *client)
{
    double dropped = (double)header_number(client, "Anneal-Dropped");
    double taken = dropped + (double)header_number(client, "Anneal-Samples");
    if (100 * dropped > NOTABLE_PERCENT * taken)
        log_message("%s of the samples gave no stack, and are missing here", report_percent(dropped, taken).text);
}

bool stacks_output(HttpClient *client, GString *path, const char *format, const char *output, GError **error)
{
    g_autoptr(GString) owned = path;
    bool is_stdout = !output || strcmp(output, "-") == 0;
    format = format ? format : format_for(output);
    if (is_stdout && g_ascii_strcasecmp(format, "pprof") == 0 && isatty(STDOUT_FILENO))
        return error_fail(error, ANNEAL_ERROR_USAGE, "add -o FILE", "pprof's format is not for a terminal");
    http_query_add(owned, "format", format);
    g_autoptr(GBytes) bytes = remote_fetch(
        client, &(HttpRequest){.path = owned->str, .patience_s = REMOTE_LONG_PATIENCE_S}, "the stacks", error);
    if (!bytes)
        return false;
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    if (is_stdout)
        fwrite(data, 1, size, stdout);
    else if (files_replace(output, data, size, error))
        log_message("wrote %s, from %s samples", output, report_count(header_number(client, "Anneal-Samples")).text);
    else
        return false;
    mention_dropped(client);
    mention_unnamed(client);
    return true;
}
