#include "storage/installation.h"

#include <string.h>

#include "storage/sql.h"

/* Holds one empty blob, whose name is the mark. */
#define MARK_FOLDER "installation"

static bool note_mark(const BlobInfo *blob, void *data, GError **error G_GNUC_UNUSED)
{
    char **mark = data;
    g_free(*mark);
    *mark = g_path_get_basename(blob->key);
    return true;
}

/* Sets *found to whether the store has this mark, and fails if it has another. */
static bool look_for_mark(Blobs *blobs, const char *mark, bool *found, GError **error)
{
    g_autofree char *present = NULL;
    if (!blobs_walk(blobs, MARK_FOLDER, note_mark, &present, error))
        return false;
    *found = present != NULL;
    return !present || strcmp(present, mark) == 0 ||
           error_fail(error, ANNEAL_ERROR_CONFLICT, "use an empty place, or the database that goes with this one",
                      "the blobs in %s belong to another database, or to a backup or an unfinished restore",
                      blobs_location(blobs));
}

static bool put_mark(Blobs *blobs, const char *mark, GError **error)
{
    g_autofree char *key = g_strconcat(MARK_FOLDER "/", mark, NULL);
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    return blobs_put(blobs, key, nothing, BLOB_DURABLE, error);
}

static bool refuse_stranger(const BlobInfo *blob, void *blobs, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_CONFLICT,
                      "use an empty directory or prefix, since we remove what we do not need",
                      "%s already holds other files, such as %s", blobs_location(blobs), blob->key);
}

bool installation_reserve(Blobs *blobs, const char *mark, GError **error)
{
    bool found;
    return look_for_mark(blobs, mark, &found, error) &&
           (found || (blobs_walk(blobs, "", refuse_stranger, blobs, error) && put_mark(blobs, mark, error)));
}

static bool check_marked(Blobs *blobs, const char *id, GError **error)
{
    bool found;
    return look_for_mark(blobs, id, &found, error) &&
           (found || error_fail(error, ANNEAL_ERROR_CONFLICT, "give everything that uses one database the same --blobs",
                                "this database's blobs are not in %s", blobs_location(blobs)));
}

bool installation_join(Db *db, Blobs *blobs, GError **error)
{
    /* The id is committed before the store is marked with it, so a crash in between leaves no stranger's mark. */
    if (!sql_run(db, "INSERT INTO installation DEFAULT VALUES ON CONFLICT DO NOTHING", SQL_NO_ARGS, error))
        return false;
    g_autoptr(Db) transaction = db_begin(db, error);
    g_autoptr(PGresult) row =
        transaction ? sql_query(transaction, "SELECT id, is_marked FROM installation FOR UPDATE", SQL_NO_ARGS, error)
                    : NULL;
    if (!row)
        return false;
    if (sql_bool(row, 0, 1))
        return check_marked(blobs, sql_text(row, 0, 0), error);
    return installation_reserve(blobs, sql_text(row, 0, 0), error) &&
           sql_run(transaction, "UPDATE installation SET is_marked = true", SQL_NO_ARGS, error) &&
           db_commit(transaction, error);
}

char *installation_id(Db *db, Blobs *blobs, GError **error)
{
    g_auto(GStrv) id =
        sql_query_strings(db, "SELECT coalesce(max(id::text), '') FROM installation", SQL_NO_ARGS, error);
    return id && check_marked(blobs, id[0], error) ? g_strdup(id[0]) : NULL;
}

bool installation_reach(Blobs *blobs, GError **error)
{
    g_autofree char *mark = NULL;
    return blobs_walk(blobs, MARK_FOLDER, note_mark, &mark, error) &&
           (mark || error_fail(error, ANNEAL_ERROR_UNAVAILABLE, "check that it is mounted, and has not been emptied",
                               "the blobs are no longer in %s", blobs_location(blobs)));
}

bool installation_adopt(Db *db, Blobs *blobs, const char *mark, GError **error)
{
    g_autofree char *reservation = g_strconcat(MARK_FOLDER "/", mark, NULL);
    g_auto(GStrv) id =
        sql_query_strings(db, "INSERT INTO installation (is_marked) VALUES (true) RETURNING id", SQL_NO_ARGS, error);
    return id && put_mark(blobs, id[0], error) && blobs_remove_checked(blobs, reservation, error);
}
