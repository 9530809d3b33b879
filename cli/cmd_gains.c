#include <stdio.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/gains_report.h"
#include "cli/remote.h"
#include "cli/report.h"

static bool judge(const json_t *check, bool needs_data, GError **error)
{
    const char *status = json_text(check, "status"), *message = json_text(check, "message");
    bool lacks_data = g_strcmp0(status, "too_little_data") == 0;
    if (lacks_data ? needs_data : g_strcmp0(status, "passed") != 0)
        return error_fail(error, ANNEAL_ERROR_FAILED, NULL, "%s%s", lacks_data ? "" : "regression: ", message);
    log_message("%s%s", lacks_data ? "warning: " : "", message);
    return true;
}

bool cmd_gains(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "[NAME]",
        "Compares each release with the one before, and with its own revision built without a profile.\n"
        "With no NAME, ranks the fleet's binaries by the CPU that they use without PGO or with a stale profile.",
        "anneal gains search-backend --release 4.2 --check", 0, 1};
    g_autofree char *release = NULL, *against = NULL, *tolerance = NULL;
    gboolean check = FALSE, needs_data = FALSE, as_json = FALSE;
    const GOptionEntry entries[] = {
        {"release", 0, 0, G_OPTION_ARG_STRING, &release, "Only this release or build-id", "RELEASE"},
        {"against", 0, 0, G_OPTION_ARG_STRING, &against, "Compare with this release or build-id", "RELEASE"},
        {"check", 0, 0, G_OPTION_ARG_NONE, &check, "Fail if that release, or else the newest, is a regression", NULL},
        {"tolerance", 0, 0, G_OPTION_ARG_STRING, &tolerance, "The loss that --check lets pass (1)", "PERCENT"},
        {"require-data", 0, 0, G_OPTION_ARG_NONE, &needs_data, "Like --check, and fail on too little data too", NULL},
        OPTION_JSON(&as_json),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(HttpClient) client = remote_parse(&help, entries, &argc, &argv, error);
    double share = 0;
    if (!client || (tolerance && !options_parse_percent("--tolerance", tolerance, &share, error)))
        return false;
    if (argc < 2 && (release || against || check || tolerance || needs_data))
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal gains --help`", "those options need a NAME");

    GString *path = argc < 2 ? g_string_new("/v1/ranking") : remote_path("/v1/gains", argv[1], NULL);
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    http_query_add(path, "release", release);
    http_query_add(path, "against", against);
    http_query_add(path, "tolerance", tolerance ? g_ascii_dtostr(number, sizeof number, share) : NULL);
    g_autoptr(json_t) report = remote_call(client, "GET", path, NULL, error);
    if (!report)
        return false;
    (as_json ? report_json : argc < 2 ? gains_report_print_ranking : gains_report_print)(report);
    fflush(stdout);
    return !(check || needs_data) || judge(json_object_get(report, "check"), needs_data, error);
}
