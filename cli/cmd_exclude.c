/* `anneal exclude` and `anneal unregister`: the two ways to take data out of later versions. */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

bool cmd_exclude(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "NAME",
        "Leaves the samples that match all of these options out of a name's later versions. Nothing is deleted.",
        "anneal exclude search-backend --since 2027-01-31T14:00 --until 2027-01-31T16:00 --note 'load test'", 1, 1};
    g_autofree char *build_id = NULL, *host = NULL, *since = NULL, *until = NULL, *note = NULL, *undo = NULL;
    const GOptionEntry entries[] = {
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &build_id, "Of this build", "ID"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &host, "From this host", "HOST"},
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "An age such as 2h, or an ISO 8601 time (UTC by default)", "TIME"},
        {"until", 0, 0, G_OPTION_ARG_STRING, &until, "Before this age or time", "TIME"},
        {"note", 0, 0, G_OPTION_ARG_STRING, &note, "Why, for `anneal status`", "TEXT"},
        {"undo", 0, 0, G_OPTION_ARG_STRING, &undo, "Remove the exclusion with this number", "NUMBER"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    g_autoptr(json_t) body = json_pack("{s:s*, s:s*, s:s*, s:s*, s:s*}", "build_id", build_id, "host", host, "since",
                                       since, "until", until, "note", note);
    if (undo && json_object_size(body))
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal exclude --help`", "--undo takes no other option");
    g_autoptr(json_t) reply =
        remote_call(client, undo ? "DELETE" : "POST", remote_path("/v1/binaries", argv[1], "exclusions", undo, NULL),
                    undo ? NULL : json_incref(body), error);
    if (reply && !undo) {
        g_autofree char *text = report_exclusion(reply);
        log_message("%s leaves out %s; --undo %" G_GINT64_FORMAT " brings them back", argv[1], text,
                    json_int(reply, "id"));
    }
    return reply != NULL;
}

bool cmd_unregister(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "NAME", "Takes builds out of a name. Their samples, and the versions already made, are kept.",
        "anneal unregister search-backend --build-id 9f86d081884c7d65", 1, 1};
    g_autofree char *build_id = NULL;
    gboolean all = FALSE;
    const GOptionEntry entries[] = {
        {"build-id", 0, 0, G_OPTION_ARG_STRING, &build_id, "This build", "ID"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Every build", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    if (!build_id == !all)
        return error_fail(error, ANNEAL_ERROR_USAGE, "`anneal status NAME` lists the builds",
                          "give either --build-id or --all");
    g_autoptr(json_t) reply =
        remote_call(client, "DELETE", remote_path("/v1/binaries", argv[1], "builds", build_id, NULL), NULL, error);
    if (reply)
        log_message("builds taken out of %s: %" G_GINT64_FORMAT, argv[1], json_int(reply, "unregistered"));
    return reply != NULL;
}
