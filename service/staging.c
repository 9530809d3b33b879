#include "service/staging.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "pgo/profile.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/random_id.h"
#include "symbolizer/indexer.h"
#include "symbolizer/sym_check.h"

enum { MAX_FILE_NAME = 200 };

struct Staging {
    Service *service;
    char *build_id;
    Scratch scratch;
    GPtrArray *paths; /* ends with NULL */
    json_t *files;
    char *index_path;
    SymIndex *index;
    char *alt_id;
};

Staging *staging_new(Service *service, const char *build_id, GError **error)
{
    Scratch scratch = blobs_new_scratch(service->blobs, error);
    if (!scratch)
        return NULL;
    Staging *staging = g_new(Staging, 1);
    *staging = (Staging){.service = service,
                         .build_id = g_strdup(build_id),
                         .scratch = scratch,
                         .paths = g_ptr_array_new_null_terminated(1, g_free, TRUE),
                         .files = json_array(),
                         .index_path = g_build_filename(scratch, "index", NULL)};
    return staging;
}

void staging_free(Staging *staging)
{
    if (!staging)
        return;
    sym_index_free(staging->index);
    scratch_free(staging->scratch);
    g_ptr_array_unref(staging->paths);
    json_decref(staging->files);
    g_free(staging->build_id);
    g_free(staging->index_path);
    g_free(staging->alt_id);
    g_free(staging);
}

char *staging_next_path(Staging *staging, const char *name, GError **error)
{
    g_autofree char *directory = g_strdup_printf("%s/%u", staging->scratch, staging->paths->len);
    if (g_mkdir_with_parents(directory, 0700) != 0) {
        files_fail(error, "create", directory);
        return NULL;
    }
    g_autofree char *safe = g_strndup(*name ? name : "file", MAX_FILE_NAME);
    g_strcanon(safe, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._+@-", '_');
    if (safe[0] == '.')
        safe[0] = '_';
    return g_build_filename(directory, safe, NULL);
}

void staging_add(Staging *staging, const char *path, const char *role)
{
    g_ptr_array_add(staging->paths, g_strdup(path));
    json_array_append_new(staging->files, json_pack("{s:s, s:s}", "name", strrchr(path, '/') + 1, "role", role));
}

bool staging_add_blob(Staging *staging, const char *key, const json_t *file, GError **error)
{
    g_autofree char *path = staging_next_path(staging, json_text(file, "name"), error);
    if (!path || !blobs_get_file(staging->service->blobs, key, path, error))
        return false;
    staging_add(staging, path, json_text(file, "role"));
    return true;
}

void staging_note_alt_id(Staging *staging, const BuildId *id)
{
    if (!staging->alt_id)
        staging->alt_id = g_strdup(build_id_hex(id).text);
}

Staging *staging_from_set(Service *service, const DebugSet *set, GError **error)
{
    g_autoptr(Staging) staging = staging_new(service, set->build_id, error);
    if (!staging)
        return NULL;
    staging->alt_id = g_strdup(set->alt_id);
    JSON_FOR_EACH (file, set->files) {
        g_autofree char *key = debug_set_file_key(set, staging->paths->len);
        if (!staging_add_blob(staging, key, file, error))
            return NULL;
    }
    return g_steal_pointer(&staging);
}

const SymIndexInfo *staging_index(Staging *staging, GError **error)
{
    Service *service = staging->service;
    const IndexerLimits limits = {.memory_bytes = (uint64_t)service->config.indexer_memory};
    void *turn = g_async_queue_pop(service->indexer_turns);
    bool indexed = indexer_run((const char *const *)staging->paths->pdata, staging->index_path, &limits, error);
    g_async_queue_push(service->indexer_turns, turn);

    sym_index_free(staging->index);
    staging->index = indexed ? sym_index_open(staging->index_path, error) : NULL;
    if (!staging->index)
        return NULL;
    const SymIndexInfo *info = sym_index_info(staging->index);
    const BuildIdHex found = build_id_hex(&info->id);
    if (strcmp(found.text, staging->build_id) != 0) {
        error_set(error, ANNEAL_ERROR_INVALID, "supply the file that was made with that build",
                  "%s is of build %s, not %s", json_text(json_array_get(staging->files, 0), "name"), found.text,
                  staging->build_id);
        return NULL;
    }
    if (info->missing_alt.size)
        staging_note_alt_id(staging, &info->missing_alt);
    return info;
}

char *staging_index_key(const DebugSet *set)
{
    return g_strdup_printf("%s/index-%d", set->folder, SYM_INDEX_VERSION);
}

bool staging_store_index(Staging *staging, const DebugSet *set, GError **error)
{
    g_autofree char *key = staging_index_key(set);
    return blobs_put_file(staging->service->blobs, key, staging->index_path, BLOB_DURABLE, error);
}

static bool put_files(Staging *staging, DebugSet *set, GError **error)
{
    Blobs *blobs = staging->service->blobs;
    set->bytes = (int64_t)sym_index_size(staging->index);
    for (guint i = 0; i < staging->paths->len; i++) {
        g_autofree char *key = debug_set_file_key(set, i);
        struct stat status;
        if (stat(staging->paths->pdata[i], &status) == 0)
            set->bytes += status.st_size;
        if (!blobs_put_file(blobs, key, staging->paths->pdata[i], BLOB_DURABLE, error))
            return false;
    }
    return staging_store_index(staging, set, error);
}

bool staging_store(Staging *staging, int owner, bool *stored, GError **error)
{
    Service *service = staging->service;
    const SymIndexInfo *info = sym_index_info(staging->index);
    ProfileFlavorName flavor = profile_flavor_name(profile_flavor_of_build(info));
    g_autofree char *id = random_id(BLOB_ID_DIGITS);
    g_autofree char *folder = g_strdup_printf("debug/%.2s/%s", id, id);
    DebugSet set = {
        .build_id = staging->build_id,
        .owner = owner,
        .folder = folder,
        .files = staging->files,
        .richness = sym_check_richness(info),
        .flavor = sym_check_for_profiles(info, NULL) ? flavor.text : NULL,
        .alt_id = staging->alt_id,
        .lacks_alt = info->missing_alt.size > 0,
    };
    if (!put_files(staging, &set, error)) {
        blobs_remove(service->blobs, folder);
        return false;
    }
    /* If this fails, the folder stays: the commit may have happened all the same. */
    g_autofree char *unused = NULL;
    if (!debug_sets_offer(service->db, &set, &unused, error))
        return false;
    *stored = g_strcmp0(unused, folder) != 0;
    if (unused)
        blobs_remove(service->blobs, unused);
    recent_clear_own(service->pulls);
    workers_wake(service);
    return true;
}
