/* `anneal versions`, and `pin` and `unpin`, which choose among them. */
#include <stdio.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

static void print_version(const json_t *version)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    if (json_flag(version, "is_latest"))
        g_string_append(notes, " [latest]");
    if (json_flag(version, "is_pinned"))
        g_string_append(notes, " [pinned]");
    report_line("  %.*s  %s  %s samples%s", SHORT_DIGEST, json_text(version, "digest"),
                report_time(json_int(version, "created_at")).text, report_count(json_int(version, "samples")).text,
                notes->str);

    g_string_assign(notes, json_text(version, "reason"));
    if (json_text(version, "parent"))
        g_string_append_printf(notes, ", %s away from %.*s", report_percent(json_double(version, "drift"), 1).text,
                               SHORT_DIGEST, json_text(version, "parent"));
    const char *lead = "; from ";
    JSON_FOR_EACH (build, json_object_get(version, "builds")) {
        const char *release = json_text(build, "release");
        g_string_append_printf(notes, "%s%.*s (%s)", lead, release ? -1 : SHORT_DIGEST,
                               release ? release : json_text(build, "build_id"),
                               report_percent(json_double(build, "share"), 1).text);
        lead = ", ";
    }
    lead = "; built into ";
    JSON_FOR_EACH (build, json_object_get(version, "built_into")) {
        g_string_append_printf(notes, "%s%s", lead, json_string_value(build));
        lead = ", ";
    }
    report_line("      %s", notes->str);
}

static void print_lines(const json_t *report)
{
    if (json_array_size(json_object_get(report, "lines")) == 0)
        report_line("%s has no versions yet; `anneal status %s` says why", json_text(report, "name"),
                    json_text(report, "name"));
    JSON_FOR_EACH (line, json_object_get(report, "lines")) {
        const json_t *selector = json_object_get(line, "selector");
        g_autofree char *selected = json_object_size(selector) ? json_dumps(selector, 0) : NULL;
        report_line("%s %s", json_text(line, "flavor"), selected ? selected : "");
        JSON_FOR_EACH (version, json_object_get(line, "versions"))
            print_version(version);
    }
}

static void print_changes(const json_t *report)
{
    report_line("%s drift from %.*s to %.*s", report_percent(json_double(report, "drift"), 1).text, SHORT_DIGEST,
                json_text(report, "from"), SHORT_DIGEST, json_text(report, "to"));
    JSON_FOR_EACH (change, json_object_get(report, "functions")) {
        report_line("  %6s -> %6s  %s%s", report_percent(json_double(change, "share_before"), 1).text,
                    report_percent(json_double(change, "share_after"), 1).text, json_text(change, "function"),
                    json_flag(change, "source_changed") ? " (source changed)" : "");
    }
}

bool cmd_versions(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"NAME [FROM TO]",
                                     "Lists a name's profile versions, or shows what changed between two.",
                                     "anneal versions search-backend 3f9c21aa 7be0d415", 1, 3};
    gboolean as_json = FALSE;
    const GOptionEntry entries[] = {OPTION_JSON(&as_json), G_OPTION_ENTRY_NULL};
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    if (!client)
        return false;
    if (argc == 3)
        return error_fail(error, ANNEAL_ERROR_USAGE, "give a second version", "a comparison takes two versions");
    GString *path = argc > 2 ? remote_path("/v1/binaries", argv[1], "changes", argv[2], argv[3], NULL)
                             : remote_path("/v1/binaries", argv[1], "versions", NULL);
    g_autoptr(json_t) report = remote_call(client, "GET", path, NULL, error);
    if (report)
        (as_json ? report_json : argc > 2 ? print_changes : print_lines)(report);
    return report != NULL;
}

bool cmd_pin(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"NAME VERSION",
                                     "Makes pulls get this version until `anneal unpin`. New versions are still made.",
                                     "anneal pin search-backend 3f9c21aa", 2, 2};
    g_autoptr(HttpClient) client = remote_parse(&help, NULL, &argc, &argv, error);
    if (!client)
        return false;
    g_autoptr(json_t) reply = remote_call(client, "PUT", remote_path("/v1/binaries", argv[1], "pin", NULL),
                                          json_pack("{s:s}", "version", argv[2]), error);
    if (reply)
        log_message("%s is pinned to %.*s", argv[1], SHORT_DIGEST, json_text(reply, "version"));
    return reply != NULL;
}

bool cmd_unpin(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"NAME", "Makes pulls get the latest version again.", "anneal unpin search-backend",
                                     1, 1};
    g_autoptr(HttpClient) client = remote_parse(&help, NULL, &argc, &argv, error);
    if (!client)
        return false;
    g_autoptr(json_t) reply =
        remote_call(client, "DELETE", remote_path("/v1/binaries", argv[1], "pin", NULL), NULL, error);
    if (reply)
        log_message("%s %s", argv[1],
                    json_int(reply, "unpinned") ? "follows its latest version again" : "was not pinned");
    return reply != NULL;
}
