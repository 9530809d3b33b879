#include "symbolizer/local_index.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/elf_identity.h"
#include "base/progress.h"
#include "symbolizer/debug_search.h"
#include "symbolizer/index/lookup.h"
#include "symbolizer/indexer.h"

static const uint64_t CACHE_BYTES = 4ULL << 30;
enum { DIGEST_DIGITS = 32 };

/* An index is named PLACE-STATE: digests of where its files are, and of what marks them as unchanged. Build-ids would
 * not do, since a stripped file shares one with its original. */
static char *cache_name(const GPtrArray *paths)
{
    g_autoptr(GChecksum) place = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GChecksum) state = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *path = g_canonicalize_filename(paths->pdata[i], NULL);
        g_checksum_update(place, (const guchar *)path, (gssize)strlen(path) + 1);
        struct stat file = {0};
        stat(paths->pdata[i], &file);
        uint64_t marks[] = {SYM_INDEX_VERSION,    file.st_ino,         file.st_size,        file.st_mtim.tv_sec,
                            file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
        g_checksum_update(state, (const guchar *)marks, sizeof marks);
    }
    return g_strdup_printf("%.*s-%.*s", DIGEST_DIGITS, g_checksum_get_string(place), DIGEST_DIGITS,
                           g_checksum_get_string(state));
}

typedef struct {
    char *path;
    uint64_t size;
    time_t used;
} CachedFile;

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    const CachedFile *left = a, *right = b;
    return (left->used < right->used) - (left->used > right->used);
}

/* Drops the indexes of earlier builds at the same place, then the least recently used beyond the cache's size. */
static void sweep(const char *directory, const char *kept)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(CachedFile));
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (g_str_has_prefix(name, kept) || stat(path, &status) != 0)
            continue;
        if (strncmp(name, kept, DIGEST_DIGITS) == 0 && strlen(name) == strlen(kept)) {
            unlink(path);
            continue;
        }
        CachedFile file = {g_steal_pointer(&path), status.st_size, MAX(status.st_atime, status.st_mtime)};
        g_array_append_val(files, file);
    }
    g_array_sort(files, compare_newest_first);
    uint64_t total = 0;
    for (guint i = 0; i < files->len; i++) {
        const CachedFile *file = &g_array_index(files, CachedFile, i);
        total += file->size;
        if (total > CACHE_BYTES)
            unlink(file->path);
        g_free(file->path);
    }
}

/* Adds the .dwo files that the index names and that exist. Returns when the newest arrived, in nanoseconds, or 0. */
static int64_t add_split_files(GPtrArray *paths, const SymIndex *index)
{
    const List *recorded = index_split_paths(index);
    int64_t newest = 0;
    for (uint32_t i = 1; i < recorded->count; i++) {
        g_autofree char *path = debug_search_split(paths->pdata[0], list_text(recorded, i).text);
        struct stat status;
        if (!path || stat(path, &status) != 0)
            continue;
        newest = MAX(newest, status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec);
        g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    return newest;
}

static SymIndex *run_indexer(const GPtrArray *paths, const char *index_path, GError **error)
{
    return indexer_run((const char *const *)paths->pdata, index_path, &(IndexerLimits){.may_be_unnamed = true}, error)
               ? sym_index_open(index_path, error)
               : NULL;
}

/* Only the indexer reads DWARF, so a first pass over the skeletons tells which .dwo files to give a second. */
static SymIndex *make_index(GPtrArray *paths, const char *index_path, GError **error)
{
    g_autoptr(Progress) progress = progress_begin("indexing %s", (const char *)paths->pdata[0]);
    g_autoptr(SymIndex) index = run_indexer(paths, index_path, error);
    if (!index || !sym_index_info(index)->missing_split_units || !add_split_files(paths, index))
        return g_steal_pointer(&index);
    unlink(index_path);
    return run_indexer(paths, index_path, error);
}

static bool has_gained_split_files(const SymIndex *index, const char *binary, const char *index_path)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(binary));
    struct stat made;
    return sym_index_info(index)->missing_split_units && stat(index_path, &made) == 0 &&
           add_split_files(paths, index) >= made.st_mtim.tv_sec * 1000000000 + made.st_mtim.tv_nsec;
}

/* Build sandboxes often have no home to write to. */
static SymIndex *make_uncached(GPtrArray *paths, GError **error)
{
    g_autofree char *directory = g_dir_make_tmp("anneal-XXXXXX", error);
    if (!directory)
        return NULL;
    g_autofree char *index_path = g_build_filename(directory, "index", NULL);
    SymIndex *index = make_index(paths, index_path, error);
    unlink(index_path);
    rmdir(directory);
    return index;
}

/* If it makes the index, it adds to paths the .dwo files that it used. */
static SymIndex *open_cached(GPtrArray *paths, GError **error)
{
    g_autofree char *directory = g_build_filename(g_get_user_cache_dir(), "anneal", "indexes", NULL);
    g_autofree char *name = cache_name(paths);
    g_autofree char *index_path = g_build_filename(directory, name, NULL);
    g_autoptr(SymIndex) cached = sym_index_open(index_path, NULL);
    if (cached && !has_gained_split_files(cached, paths->pdata[0], index_path))
        return g_steal_pointer(&cached);

    if (g_mkdir_with_parents(directory, 0700) != 0 || access(directory, W_OK) != 0)
        return make_uncached(paths, error);
    SymIndex *index = make_index(paths, index_path, error);
    sweep(directory, name);
    return index;
}

static SymIndex *require_id(SymIndex *opened, GError **error)
{
    g_autoptr(SymIndex) index = opened;
    return index && (sym_index_info(index)->id.size > 0 || elf_identity_fail_unnamed(error)) ? g_steal_pointer(&index)
                                                                                             : NULL;
}

SymIndex *local_index_open(const char *binary, const char *debug, GError **error)
{
    return require_id(local_index_open_for_lookups(binary, debug, error), error);
}

SymIndex *local_index_open_for_lookups(const char *binary, const char *debug, GError **error)
{
    g_autoptr(GPtrArray) paths = debug_search(binary, debug, error);
    return paths ? open_cached(paths, error) : NULL;
}

char **local_index_find_files(const char *binary, const char *debug, GError **error)
{
    g_autoptr(GPtrArray) paths = debug_search(binary, debug, error);
    if (!paths)
        return NULL;
    guint searched = paths->len;
    g_autoptr(SymIndex) index = require_id(open_cached(paths, error), error);
    if (!index)
        return NULL;
    if (paths->len == searched && !g_str_has_suffix(paths->pdata[paths->len - 1], ".dwp"))
        add_split_files(paths, index);
    return (char **)g_ptr_array_free(g_steal_pointer(&paths), FALSE);
}
