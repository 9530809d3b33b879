#include "storage/garbage.h"

#include <string.h>

#include "storage/sql.h"

#define DEBUG_FOLDER "debug"

/* Of the keys in the array $1, those that no row refers to. Readers may still be at those in dropped_blobs. */
#define UNUSED_KEYS                                                                                                    \
    "SELECT unnest($1::text[]) COLLATE \"C\" EXCEPT SELECT key FROM used_blobs WHERE key = ANY ($1)"                   \
    " EXCEPT SELECT blob FROM dropped_blobs WHERE blob = ANY ($1)"

enum { KEYS_AT_ONCE = 1000 };

const char *const garbage_folders[] = {"batches", "rollups", DEBUG_FOLDER, "profiles", NULL};

static bool check_running(const atomic_bool *stopping, GError **error)
{
    return !*stopping || error_fail(error, ANNEAL_ERROR_UNAVAILABLE, NULL, "the server is stopping");
}

/* Finding */

typedef struct {
    Db *db;
    const atomic_bool *stopping;
    GPtrArray *keys; /* ends with NULL */
} Search;

static bool note_suspects(Search *search, GError **error)
{
    if (!search->keys->len)
        return true;
    g_autofree char *list = g_strjoinv(",", (char **)search->keys->pdata);
    g_autofree char *array = g_strconcat("{", list, "}", NULL);
    g_ptr_array_set_size(search->keys, 0);
    return check_running(search->stopping, error) &&
           sql_run(search->db,
                   "INSERT INTO garbage (key) " UNUSED_KEYS
                   " ON CONFLICT (key) DO UPDATE SET state = 'doomed' WHERE garbage.state = 'removed'",
                   SQL_ARGS(array), error);
}

static bool consider(const BlobInfo *blob, void *data, GError **error)
{
    Search *search = data;
    /* What we did not write is left alone, and needs no quoting. */
    if (blob->key[strspn(blob->key, G_CSET_a_2_z G_CSET_DIGITS "/-")])
        return true;
    g_autofree char *folder = g_path_get_dirname(blob->key);
    g_auto(GStrv) parts = g_strsplit(blob->key, "/", -1);
    if (!garbage_is_folder(blob->key))
        g_ptr_array_add(search->keys, g_strdup(blob->key));
    else if (g_strv_length(parts) == 4) /* debug/XX/ID/FILE; a folder above would stand for the sets in it too */
        g_ptr_array_add(search->keys, g_steal_pointer(&folder));
    return search->keys->len < KEYS_AT_ONCE || note_suspects(search, error);
}

bool garbage_find(Db *db, Blobs *blobs, const atomic_bool *stopping, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(KEYS_AT_ONCE, g_free, TRUE);
    Search search = {db, stopping, keys};
    for (const char *const *folder = garbage_folders; *folder; folder++)
        if (!blobs_walk(blobs, *folder, consider, &search, error))
            return false;
    return note_suspects(&search, error);
}

/* Removing */

/* Dooms or clears some of the suspects. One whose lock a writer holds waits for the next time. */
static bool judge_suspects(Db *db, int64_t *judged, GError **error)
{
    g_autoptr(Db) transaction = db_begin(db, error);
    g_autoptr(PGresult) locked =
        transaction ? sql_query(transaction,
                                "SELECT coalesce(array_agg(key), '{}'), count(*) FROM (SELECT key FROM garbage"
                                " WHERE state = 'suspect' AND found_at < now() - interval '1 hour' LIMIT $1) due"
                                " WHERE pg_try_advisory_xact_lock(garbage_lock(key))",
                                SQL_ARGS(SQL_INT(KEYS_AT_ONCE)), error)
                    : NULL;
    if (!locked)
        return false;
    *judged = sql_int(locked, 0, 1);
    return sql_run(transaction,
                   "UPDATE garbage SET state = 'doomed' WHERE state = 'suspect' AND key IN (" UNUSED_KEYS ")",
                   SQL_ARGS(sql_text(locked, 0, 0)), error) &&
           sql_run(transaction, "DELETE FROM garbage WHERE state = 'suspect' AND key = ANY ($1)",
                   SQL_ARGS(sql_text(locked, 0, 0)), error) &&
           db_commit(transaction, error);
}

/* The row stays locked meanwhile, so that garbage_spare returns only when the blob has gone. */
static bool remove_one(Db *db, Blobs *blobs, bool *found, GError **error)
{
    g_autoptr(Db) transaction = db_begin(db, error);
    g_auto(GStrv) keys =
        transaction
            ? sql_query_strings(transaction,
                                "UPDATE garbage SET state = 'removed', found_at = now() WHERE key ="
                                " (SELECT key FROM garbage WHERE state = 'doomed' LIMIT 1 FOR UPDATE SKIP LOCKED)"
                                " RETURNING key",
                                SQL_NO_ARGS, error)
            : NULL;
    if (!keys)
        return false;
    *found = keys[0] && garbage_is_free(transaction);
    return !*found || (blobs_remove_checked(blobs, keys[0], error) && db_commit(transaction, error));
}

bool garbage_remove(Db *db, Blobs *blobs, const atomic_bool *stopping, int64_t *removed, GError **error)
{
    *removed = 0;
    for (int64_t judged = 1; judged;)
        if (!check_running(stopping, error) || !judge_suspects(db, &judged, error))
            return false;
    for (bool found = true; found; *removed += found)
        if (!check_running(stopping, error) || !remove_one(db, blobs, &found, error))
            return false;
    return sql_run(db, "DELETE FROM garbage WHERE state = 'removed' AND found_at < now() - interval '7 days'",
                   SQL_NO_ARGS, error);
}

bool garbage_spare(Db *db, const char *key, GError **error)
{
    return sql_run(db, "DELETE FROM garbage WHERE key = $1", SQL_ARGS(key), error);
}

/* What is in use */

bool garbage_is_folder(const char *key)
{
    return g_str_has_prefix(key, DEBUG_FOLDER "/");
}

char **garbage_used_keys(Db *db, GError **error)
{
    return sql_query_strings(db, "SELECT DISTINCT key FROM used_blobs", SQL_NO_ARGS, error);
}

Db *garbage_hold(Db *pool, GError **error)
{
    g_autoptr(Db) hold = db_begin(pool, error);
    static const char script[] =
        "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(" SQL_LOCK_BACKUP ")";
    return hold && sql_run_script(hold, script, error) ? g_steal_pointer(&hold) : NULL;
}

/* A hold that begins after this has answered will not see the row, so the lock need not be kept. */
bool garbage_is_free(void *db)
{
    int64_t is_free;
    return sql_query_int(db, "SELECT pg_try_advisory_xact_lock_shared(" SQL_LOCK_BACKUP ")::int", SQL_NO_ARGS, &is_free,
                         NULL) &&
           is_free;
}
