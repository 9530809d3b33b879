#include "storage/backup.h"

#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "storage/dump.h"
#include "storage/garbage.h"
#include "storage/installation.h"

/* The manifest's lines are this heading, the dump's key, and the keys of garbage_used_keys. */
#define MANIFEST_KEY "manifest"
#define MANIFEST_HEADING "anneal backup 1"
#define DUMP_FOLDER "dumps"
#define RESTORING_MARK "restoring"

enum { HEADING_LINE, DUMP_LINE, FIRST_KEY_LINE };

/* A directory of this machine for passing files: within the data directory if there is one, since /tmp may be small. */
static Scratch new_workspace(const char *data_directory, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory ? data_directory : g_get_tmp_dir(), "anneal-XXXXXX", NULL);
    if (g_mkdtemp(path))
        return g_steal_pointer(&path);
    files_fail(error, "create", path);
    return NULL;
}

static char *check_source(const Site *source, GError **error)
{
    bool has_schema;
    if (!db_has_schema(source->db, &has_schema, error))
        return NULL;
    if (!has_schema) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "pass the servers' own --database",
                  "the database holds no installation");
        return NULL;
    }
    return db_check_schema(source->db, error) ? installation_id(source->db, source->blobs, error) : NULL;
}

/* Backing up */

typedef struct {
    Blobs *store;
    GHashTable *wanted;
} Pruning;

static bool prune_blob(const BlobInfo *blob, void *data, GError **error)
{
    const Pruning *pruning = data;
    g_autofree char *folder = g_path_get_dirname(blob->key);
    return g_hash_table_contains(pruning->wanted, blob->key) || g_hash_table_contains(pruning->wanted, folder) ||
           blobs_remove_checked(pruning->store, blob->key, error);
}

/* Removes what only earlier backups needed. */
static bool prune(Blobs *store, char *dump_key, char **keys, GError **error)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    Pruning pruning = {store, wanted};
    g_hash_table_add(wanted, dump_key);
    for (char **key = keys; *key; key++)
        g_hash_table_add(wanted, *key);
    for (const char *const *folder = garbage_folders; *folder; folder++)
        if (!blobs_walk(store, *folder, prune_blob, &pruning, error))
            return false;
    return blobs_walk(store, DUMP_FOLDER, prune_blob, &pruning, error) && blobs_tidy(store, error);
}

static bool put_manifest(Blobs *store, const char *dump_key, char **keys, GError **error)
{
    GString *text = g_string_new(MANIFEST_HEADING "\n");
    g_string_append(text, dump_key);
    for (char **key = keys; *key; key++)
        g_string_append_printf(text, "\n%s", *key);
    g_autoptr(GBytes) manifest = g_string_free_to_bytes(text);
    return blobs_put(store, MANIFEST_KEY, manifest, BLOB_DURABLE, error);
}

/* The hold also makes backups take turns. */
static bool write_backup(const Site *source, Blobs *store, TransferTotals *totals, GError **error)
{
    g_autoptr(Db) hold = garbage_hold(source->db, error);
    g_auto(Scratch) scratch = hold ? blobs_new_scratch(store, error) : NULL;
    if (!scratch)
        return false;
    g_autofree char *dump_path = g_build_filename(scratch, "dump", NULL);
    g_autofree char *dump_key = blobs_new_key(DUMP_FOLDER);
    log_message("dumping the database");
    g_auto(GStrv) keys = dump_write(source, dump_path, error);
    /* If the hold still answers, it has lasted, and whatever was missing had been so before. */
    return keys && blobs_put_file(store, dump_key, dump_path, BLOB_DURABLE, error) &&
           blob_transfer(source->blobs, store, keys, totals, error) && db_check_schema(hold, error) &&
           put_manifest(store, dump_key, keys, error) && prune(store, dump_key, keys, error);
}

bool backup_make(const SitePlace *from, const char *location, TransferTotals *totals, GError **error)
{
    if (!from->database && !site_check_embedded(from->data_directory, error))
        return false;
    g_auto(Scratch) workspace = new_workspace(from->data_directory, error);
    if (!workspace)
        return false;
    const SitePlace place = {from->data_directory ? from->data_directory : workspace, from->database, from->blobs};
    g_autoptr(Site) source = site_visit(&place, error);
    g_autofree char *id = source ? check_source(source, error) : NULL;
    g_autoptr(Blobs) store = id ? blobs_open(location, workspace, error) : NULL;
    /* So that a server which began anew after a disaster cannot replace the backup of what was lost. */
    g_autofree char *mark = g_strconcat("backup-of-", id, NULL);
    return store && installation_reserve(store, mark, error) && write_backup(source, store, totals, error);
}

/* Restoring and moving */

/* No server can start on the target until the last step. */
static bool fill(const Site *target, Blobs *from, char **keys, const char *dump_path, TransferTotals *totals,
                 GError **error)
{
    if (!dump_check_room(target, error) || !installation_reserve(target->blobs, RESTORING_MARK, error) ||
        !blob_transfer(from, target->blobs, keys, totals, error))
        return false;
    log_message("loading the database");
    return dump_load(target, dump_path, error) && installation_adopt(target->db, target->blobs, RESTORING_MARK, error);
}

static bool fail_no_backup(const char *location, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "name a place that `anneal backup` has finished writing",
                      "there is no backup in %s", location);
}

/* Returns its lines. */
static char **read_manifest(Blobs *store, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) manifest = blobs_get(store, MANIFEST_KEY, &cause);
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND))
        fail_no_backup(blobs_location(store), error);
    else if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    if (!manifest)
        return NULL;
    g_autofree char *text = g_strndup(g_bytes_get_data(manifest, NULL), g_bytes_get_size(manifest));
    if (g_str_has_prefix(text, MANIFEST_HEADING "\n") && !strstr(text, ".."))
        return g_strsplit(text, "\n", -1);
    error_set(error, ANNEAL_ERROR_INVALID, "restore it with the release that made it",
              "the backup in %s is not in a format that this release knows", blobs_location(store));
    return NULL;
}

bool backup_restore(const char *location, const SitePlace *to, TransferTotals *totals, GError **error)
{
    if (!strstr(location, "://") && !g_file_test(location, G_FILE_TEST_IS_DIR))
        return fail_no_backup(location, error);
    g_autoptr(Site) target = site_take(to, error);
    g_auto(Scratch) workspace = target ? new_workspace(to->data_directory, error) : NULL;
    g_autoptr(Blobs) store = workspace ? blobs_open(location, workspace, error) : NULL;
    g_auto(GStrv) lines = store ? read_manifest(store, error) : NULL;
    if (!lines)
        return false;
    g_autofree char *dump_path = g_build_filename(workspace, "dump", NULL);
    return blobs_get_file(store, lines[DUMP_LINE], dump_path, error) &&
           fill(target, store, lines + FIRST_KEY_LINE, dump_path, totals, error);
}

bool backup_move(const SitePlace *place, TransferTotals *totals, GError **error)
{
    const char *data = place->data_directory;
    g_autoptr(Site) source =
        site_check_embedded(data, error) ? site_take(&(SitePlace){.data_directory = data}, error) : NULL;
    g_autofree char *id = source ? check_source(source, error) : NULL;
    g_auto(Scratch) workspace = id ? new_workspace(data, error) : NULL;
    g_autoptr(Site) target =
        workspace ? site_take(&(SitePlace){workspace, place->database, place->blobs}, error) : NULL;
    if (!target || !dump_check_room(target, error))
        return false;
    g_autofree char *dump_path = g_build_filename(workspace, "dump", NULL);
    log_message("dumping the database");
    g_auto(GStrv) keys = dump_write(source, dump_path, error);
    return keys && fill(target, source->blobs, keys, dump_path, totals, error) && site_note_moved(data, error);
}
