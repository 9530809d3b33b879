#include "storage/installation.h"

#include <string.h>

#include "storage/sql.h"

/* Holds one empty blob, named by the database's id. */
#define MARK_FOLDER "installation"

static bool note_mark(const BlobInfo *blob, void *data, GError **error G_GNUC_UNUSED)
{
    char **mark = data;
    g_free(*mark);
    *mark = g_strdup(blob->key);
    return true;
}

static bool fail_taken(Blobs *blobs, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_CONFLICT,
                      "pass the --database that goes with them, or an empty place as --blobs",
                      "the blobs in %s belong to another database", blobs_location(blobs));
}

static bool fail_unmarked(Blobs *blobs, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_CONFLICT, "give every server of one database the same --blobs",
                      "this database's blobs are not in %s", blobs_location(blobs));
}

bool installation_join(Db *db, Blobs *blobs, GError **error)
{
    /* The id is committed before the store is marked with it, so a crash between the steps leaves no stranger's mark.
     */
    g_autoptr(Db) transaction =
        sql_run(db, "INSERT INTO installation DEFAULT VALUES ON CONFLICT DO NOTHING", SQL_NO_ARGS, error)
            ? db_begin(db, error)
            : NULL;
    g_autoptr(PGresult) row =
        transaction ? sql_query(transaction, "SELECT id, is_marked FROM installation FOR UPDATE", SQL_NO_ARGS, error)
                    : NULL;
    g_autofree char *found = NULL;
    if (!row || !blobs_walk(blobs, MARK_FOLDER, note_mark, &found, error))
        return false;
    g_autofree char *mark = g_strconcat(MARK_FOLDER "/", sql_text(row, 0, 0), NULL);
    if (found && strcmp(found, mark) != 0)
        return fail_taken(blobs, error);
    if (sql_bool(row, 0, 1))
        return found || fail_unmarked(blobs, error);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    return blobs_put(blobs, mark, nothing, BLOB_DURABLE, error) &&
           sql_run(transaction, "UPDATE installation SET is_marked = true", SQL_NO_ARGS, error) &&
           db_commit(transaction, error);
}

bool installation_check_unused(Blobs *blobs, GError **error)
{
    g_autofree char *found = NULL;
    return blobs_walk(blobs, MARK_FOLDER, note_mark, &found, error) && (!found || fail_taken(blobs, error));
}

bool installation_reach(Blobs *blobs, GError **error)
{
    g_autofree char *found = NULL;
    return blobs_walk(blobs, MARK_FOLDER, note_mark, &found, error) &&
           (found || error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "check that it is mounted, and has not been emptied",
                                "the blobs are no longer in %s", blobs_location(blobs)));
}
