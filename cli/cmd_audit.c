#include <string.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

enum { PAGE = 1000, DEFAULT_LIMIT = 100 };

static void print_entries(const json_t *entries)
{
    int owner = report_widest(entries, "owner", strlen("OWNER")),
        action = report_widest(entries, "action", strlen("ACTION")),
        subject = report_widest(entries, "subject", strlen("SUBJECT"));
    report_line("%-20s  %-24s  %-*s  %-*s  %-*s  DETAILS", "TIME", "BY TOKEN", owner, "OWNER", action, "ACTION",
                subject, "SUBJECT");
    JSON_FOR_EACH (entry, entries) {
        const json_t *token = json_object_get(entry, "token"), *details = json_object_get(entry, "details");
        g_autofree char *by = json_is_object(token) ? g_strdup_printf("%" G_GINT64_FORMAT " %s", json_int(token, "id"),
                                                                      json_text(token, "label"))
                                                    : g_strdup("(the server)");
        g_autofree char *text = json_object_size(details) ? json_dumps(details, 0) : g_strdup("");
        report_line("%-20s  %-24s  %-*s  %-*s  %-*s  %s", report_time(json_int(entry, "at")).text, by, owner,
                    json_text(entry, "owner"), action, json_text(entry, "action"), subject, json_text(entry, "subject"),
                    text);
    }
}

static json_t *read_entries(HttpClient *client, const char *subject, const char *since, size_t limit, GError **error)
{
    g_autoptr(json_t) entries = json_array();
    for (size_t count = 0; count < limit && count == json_array_size(entries); count += PAGE) {
        GString *path = remote_path("/v1/audit", NULL);
        g_string_append_printf(path, "?limit=%zu", MIN(limit - count, PAGE));
        if (count)
            g_string_append_printf(path, "&before=%" G_GINT64_FORMAT,
                                   json_int(json_array_get(entries, count - 1), "id"));
        http_query_add(path, "subject", subject);
        http_query_add(path, "since", since);
        g_autoptr(json_t) page = remote_call(client, "GET", path, NULL, error);
        if (!page)
            return NULL;
        json_array_extend(entries, json_object_get(page, "entries"));
    }
    return g_steal_pointer(&entries);
}

bool cmd_audit(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "[SUBJECT]",
        "Shows who changed names, pins, tokens and grants, newest first. SUBJECT is a name, 'token N' or 'owner NAME'.",
        "anneal audit search-backend --since 7d", 0, 1};
    g_autofree char *since = NULL;
    int limit = DEFAULT_LIMIT;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_STRING, &since, "An age like 7d, or a time", "TIME"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "At most this many; 0 for all (default: 100)", "N"},
        OPTION_JSON(&as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, options, &argc, &argv, error);
    size_t most = limit > 0 ? (size_t)limit : SIZE_MAX;
    json_t *entries = client ? read_entries(client, argc > 1 ? argv[1] : NULL, since, most, error) : NULL;
    if (!entries)
        return false;
    g_autoptr(json_t) reply = json_pack("{s:o}", "entries", entries);
    if (as_json)
        report_json(reply);
    else
        print_entries(entries);
    if (json_array_size(entries) == most)
        log_message("these are the newest %zu; --limit 0 shows all", most);
    return true;
}
