/* `anneal backup`, `restore` and `move`. They work on the data itself, and need no server or token. */
#include "base/log.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/server_settings.h"
#include "storage/backup.h"

typedef struct {
    ServerSettings settings;
    SitePlace place;
    gboolean json;
    TransferTotals totals;
    Progress *progress;
} Copying;

static void copying_clear(Copying *copying)
{
    g_clear_pointer(&copying->progress, progress_end);
    server_settings_clear(&copying->settings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Copying, copying_clear)

static bool parse(Copying *copying, const CommandHelp *help, int *argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        OPTION_JSON(&copying->json),
        G_OPTION_ENTRY_NULL,
    };
    if (!server_settings_parse_place(&copying->settings, help, entries, argc, argv, error))
        return false;
    const ServiceConfig *config = &copying->settings.service;
    copying->place = (SitePlace){config->data_directory, config->database, config->blobs};
    copying->progress = progress_begin("copying the database and its blobs");
    return true;
}

/* The work is done even if this fails: damage must not go unnoticed, nor keep the rest from being copied. */
static bool report(Copying *copying, const char *done, GError **error)
{
    g_clear_pointer(&copying->progress, progress_end);
    const TransferTotals *totals = &copying->totals;
    g_autoptr(json_t) value =
        json_pack("{s:I, s:I, s:I, s:I}", "copied", (json_int_t)totals->copied, "bytes", (json_int_t)totals->bytes,
                  "present", (json_int_t)totals->present, "damaged", (json_int_t)totals->damaged);
    g_autofree char *size = g_format_size((guint64)totals->bytes);
    if (copying->json)
        report_json(value);
    else
        report_line("%s the database and %s blobs (%s); %s more were there already", done,
                    report_count(totals->copied).text, size, report_count(totals->present).text);
    return !totals->damaged ||
           error_fail(error, ANNEAL_ERROR_INVALID, "docs/scaling.md says what the server does without them",
                      "all else is copied, but the blobs named above are damaged or gone: %s",
                      report_count(totals->damaged).text);
}

bool cmd_backup(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {"TO",
                                     "Copies an installation, running or not, to a directory or s3://BUCKET/PREFIX. "
                                     "Takes the server's own settings.\n"
                                     "Run again, it brings that copy up to date.",
                                     "anneal backup /mnt/backups/anneal --data /var/lib/anneal", 1, 1};
    g_auto(Copying) copying = {0};
    if (!parse(&copying, &help, &argc, &argv, error))
        return false;
    const SitePlace *place = &copying.place;
    if (!place->data_directory && !(place->database && place->blobs))
        return error_fail(error, ANNEAL_ERROR_USAGE, "pass the server's --data, or its --database and --blobs",
                          "nothing says what to back up");
    return backup_make(place, argv[1], &copying.totals, error) && report(&copying, "Backed up", error);
}

bool cmd_restore(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "FROM", "Makes a new installation from a backup. Takes the settings that its server will be started with.",
        "anneal restore /mnt/backups/anneal --data /var/lib/anneal", 1, 1};
    g_auto(Copying) copying = {0};
    if (!parse(&copying, &help, &argc, &argv, error))
        return false;
    if (!copying.place.data_directory)
        return error_fail(error, ANNEAL_ERROR_USAGE, "pass --data DIR",
                          "the new server needs a directory for its data");
    return backup_restore(argv[1], &copying.place, &copying.totals, error) && report(&copying, "Restored", error);
}

bool cmd_move(int argc, char **argv, GError **error)
{
    static const CommandHelp help = {
        "", "Moves a stopped server's data to an empty database and blob store, which any number of servers can share.",
        "anneal move --data /var/lib/anneal --database postgresql://db.example.com/anneal --blobs s3://profiles/anneal",
        0, 0};
    g_auto(Copying) copying = {0};
    if (!parse(&copying, &help, &argc, &argv, error))
        return false;
    const SitePlace *place = &copying.place;
    if (!place->data_directory || !place->database || !place->blobs)
        return error_fail(error, ANNEAL_ERROR_USAGE, "see `anneal move --help`",
                          "a move needs --data to move from, and --database and --blobs to move to");
    if (!backup_move(place, &copying.totals, error))
        return false;
    log_message("start servers with these same options; postgres/ and blobs/ in %s are no longer needed",
                place->data_directory);
    return report(&copying, "Moved", error);
}
