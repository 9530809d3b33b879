#include "base/terms.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/stacks_output.h"

bool cmd_stacks(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "", "Prints the call stacks that match all of these options, with their names and inlined frames.",
        "anneal stacks --service search --since 15m -o search.svg\n"
        "  anneal stacks --service search --host web1 --base host=web2 -o difference.svg",
        0, 0};
    g_autofree char *service = NULL, *host = NULL, *build_id = NULL, *job = NULL, *since = NULL, *until = NULL;
    g_autofree char *event = NULL, *group_by = NULL, *wait = NULL, *format = NULL, *output = NULL;
    g_auto(GStrv) labels = NULL, base = NULL;
    const GOptionEntry entries[] = {
        {"service", 0, 0, G_OPTION_ARG_STRING, &service, "Of this service", "NAME"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &host, "From this host", "HOST"},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &labels, "With this label; may be repeated", "KEY=VALUE"},
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &build_id, "That pass through this build", "ID"},
        {"job", 0, 0, G_OPTION_ARG_STRING, &job, "Of this job of `anneal profile`", "NUMBER"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "An age such as 15m, or an ISO 8601 time (default: a day)",
         "TIME"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &until, "Before this time", "TIME"},
        {"event", 'e', 0, G_OPTION_ARG_STRING, &event, "cpu (default), off-cpu, wall, or a counter", "EVENT"},
        {"base", 0, 0, G_OPTION_ARG_STRING_ARRAY, &base,
         "Compare with the same selection but for these terms: service, host, build_id, job, since, until or a label",
         "KEY=VALUE,..."},
        {"group-by", 0, 0, G_OPTION_ARG_STRING, &group_by,
         "Root the stacks in their service (default, unless one is selected), host, a label, or none", "KEY"},
        {"wait", 0, 0, G_OPTION_ARG_STRING, &wait, "The longest wait for debuginfod (default 10)", "SECONDS"},
        {"format", 0, 0, G_OPTION_ARG_STRING, &format,
         "folded, pprof, svg, csv, csv-lines or json (default: by FILE's name, or folded)", "F"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to this file", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    const char *parameters[][2] = {{"service", service}, {"host", host},         {"build_id", build_id},
                                   {"job", job},         {"since", since},       {"until", until},
                                   {"event", event},     {"group_by", group_by}, {"wait", wait}};
    GString *path = g_string_new("/v1/stacks");
    for (size_t i = 0; i < G_N_ELEMENTS(parameters); i++)
        http_query_add(path, parameters[i][0], parameters[i][1]);
    g_autofree char *label_list = terms_join(labels), *base_list = base ? g_strjoinv(",", base) : NULL;
    http_query_add(path, "select", label_list);
    http_query_add(path, "base", base_list);
    return stacks_output(client, path, format, output, error);
}
