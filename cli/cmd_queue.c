#include "base/log.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/report.h"

static void print_queue(const json_t *queue)
{
    const json_t *kinds = json_object_get(queue, "kinds"), *failing = json_object_get(queue, "failing");
    const int width = report_widest(kinds, "kind", 4);
    report_line("%-*s %9s %9s %9s %9s  %s", width, "Kind", "Due", "Running", "Later", "Failing", "Longest wait");
    JSON_FOR_EACH (kind, kinds)
        report_line("%-*s %9s %9s %9s %9s  %s s", width, json_text(kind, "kind"),
                    report_count(json_int(kind, "due")).text, report_count(json_int(kind, "running")).text,
                    report_count(json_int(kind, "later")).text, report_count(json_int(kind, "failing")).text,
                    report_count(json_int(kind, "waited_s")).text);
    if (json_array_size(failing))
        puts("\nFailing; `anneal queue --retry` tries them now");
    JSON_FOR_EACH (job, failing)
        report_line("  %s %s, %s times, again in %s s: %s", json_text(job, "kind"), json_text(job, "subject"),
                    report_count(json_int(job, "failures")).text, report_count(json_int(job, "retry_in_s")).text,
                    json_text(job, "error"));
}

bool cmd_queue(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"", "Shows the servers' background jobs, and those that keep failing.",
                                     "anneal queue --retry", 0, 0};
    gboolean retry = FALSE, json = FALSE;
    const GOptionEntry entries[] = {
        {"retry", 0, 0, G_OPTION_ARG_NONE, &retry, "Try the failing jobs now, and not after their pause", NULL},
        OPTION_JSON(&json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    g_autoptr(json_t) reply = client ? remote_call(client, retry ? "POST" : "GET",
                                                   remote_path("/v1/queue", retry ? "retry" : NULL, NULL), NULL, error)
                                     : NULL;
    if (!reply)
        return false;
    if (json)
        report_json(reply);
    else if (retry)
        log_message("jobs to be tried now: %s", report_count(json_int(reply, "retried")).text);
    else
        print_queue(reply);
    return true;
}
