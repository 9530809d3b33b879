#include "storage/site.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#include "base/files.h"

#define POSTGRES_FOLDER "postgres"
#define MOVED_FILE "moved"

static bool lock_directory(Site *site, const char *directory, GError **error)
{
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return files_fail(error, "create", directory);
    site->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (site->lock >= 0 && flock(site->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return files_fail(error, "open", directory);
    return error_fail(error, ANNEAL_ERROR_CONFLICT, "stop that one, or use another --data directory",
                      "another server is using %s", directory);
}

static bool check_not_moved(const char *data_directory, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory, MOVED_FILE, NULL);
    g_autofree char *remedy =
        g_strdup_printf("pass --database and --blobs; or delete %s, to go back to the data as it was then", path);
    return !g_file_test(path, G_FILE_TEST_EXISTS) ||
           error_fail(error, ANNEAL_ERROR_CONFLICT, remedy, "the data in %s has been moved", data_directory);
}

/* Starts the private database if is_ours, and else joins the one that is running. */
static bool open_stores(Site *site, const SitePlace *place, bool is_ours, GError **error)
{
    g_autofree char *blobs = g_build_filename(place->data_directory, "blobs", NULL);
    if (is_ours)
        blobs_clear_scratch(blobs);
    site->blobs = blobs_open(place->blobs, blobs, error);
    if (!site->blobs || (!place->database && !check_not_moved(place->data_directory, error)))
        return false;
    if (!place->database) {
        g_autofree char *directory = g_build_filename(place->data_directory, POSTGRES_FOLDER, NULL);
        site->postgres = is_ours ? private_postgres_start(directory, error) : private_postgres_visit(directory, error);
        if (!site->postgres)
            return false;
    }
    site->conninfo = g_strdup(place->database ? place->database : private_postgres_conninfo(site->postgres));
    site->db = db_new(site->conninfo);
    return true;
}

static Site *site_new(void)
{
    return g_memdup2(&(Site){.lock = -1}, sizeof(Site));
}

Site *site_take(const SitePlace *place, GError **error)
{
    g_autoptr(Site) site = site_new();
    bool is_open = lock_directory(site, place->data_directory, error) && open_stores(site, place, true, error);
    return is_open ? g_steal_pointer(&site) : NULL;
}

Site *site_visit(const SitePlace *place, GError **error)
{
    g_autoptr(Site) site = site_new();
    bool is_ours = !place->database && lock_directory(site, place->data_directory, NULL);
    return open_stores(site, place, is_ours, error) ? g_steal_pointer(&site) : NULL;
}

void site_free(Site *site)
{
    if (!site)
        return;
    db_free(site->db);
    private_postgres_stop(site->postgres);
    blobs_free(site->blobs);
    files_close(&site->lock);
    g_free(site->conninfo);
    g_free(site);
}

bool site_check_embedded(const char *data_directory, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory, POSTGRES_FOLDER, NULL);
    return g_file_test(path, G_FILE_TEST_IS_DIR) ||
           error_fail(error, ANNEAL_ERROR_NOT_FOUND,
                      "pass the server's own --data, and run this as a user who may read it",
                      "there is no database in %s", data_directory);
}

bool site_note_moved(const char *data_directory, GError **error)
{
    g_autofree char *path = g_build_filename(data_directory, MOVED_FILE, NULL);
    return g_file_set_contents_full(path, "`anneal move` has copied this data to a shared database and blob store.\n",
                                    -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, error);
}
