#include "service/debug_store.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "pgo/profile.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/installation.h"
#include "symbolizer/indexer.h"
#include "symbolizer/sym_check.h"

enum { MAX_FILES = 100000, MAX_FILE_NAME = 200 };

static char *file_key(const char *folder, size_t number)
{
    return g_strdup_printf("%s/%zu", folder, number);
}

static char *index_key(const char *folder)
{
    return g_strdup_printf("%s/index-%d", folder, SYM_INDEX_VERSION);
}

static char *upload_key(const char *id)
{
    return g_strconcat(DEBUG_STORE_UPLOADS_FOLDER "/", id, NULL);
}

static bool is_gone(const GError *error)
{
    return g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND);
}

/* Uploads */

struct Upload {
    Blobs *blobs;
    Scratch scratch;
    char *path;
    int fd;
};

Upload *upload_begin(Service *service, GError **error)
{
    Scratch scratch = blobs_new_scratch(service->blobs, error);
    if (!scratch)
        return NULL;
    Upload *upload = g_new(Upload, 1);
    *upload = (Upload){service->blobs, scratch, g_build_filename(scratch, "upload", NULL), -1};
    upload->fd = open(upload->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (upload->fd < 0) {
        files_fail(error, "create", upload->path);
        g_clear_pointer(&upload, upload_free);
    }
    return upload;
}

bool upload_write(Upload *upload, const void *data, size_t size, GError **error)
{
    return files_write(upload->fd, data, size, upload->path, error);
}

char *upload_finish(Upload *upload, GError **error)
{
    g_autofree char *id = blobs_new_id();
    g_autofree char *key = upload_key(id);
    return blobs_put_file(upload->blobs, key, upload->path, BLOB_DERIVED, error) ? g_steal_pointer(&id) : NULL;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    files_close(&upload->fd);
    scratch_free(upload->scratch);
    g_free(upload->path);
    g_free(upload);
}

/* Staging */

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
    g_autofree char *directory = file_key(staging->scratch, staging->paths->len);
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

static bool stage_blob(Staging *staging, const char *key, const json_t *file, GError **error)
{
    g_autofree char *path = staging_next_path(staging, json_text(file, "name"), error);
    if (!path || !blobs_get_file(staging->service->blobs, key, path, error))
        return false;
    staging_add(staging, path, json_text(file, "role"));
    return true;
}

Staging *staging_from_set(Service *service, const DebugSet *set, GError **error)
{
    g_autoptr(Staging) staging = staging_new(service, set->build_id, error);
    if (!staging)
        return NULL;
    staging->alt_id = g_strdup(set->alt_id);
    JSON_FOR_EACH (file, set->files) {
        g_autofree char *key = file_key(set->folder, staging->paths->len);
        if (!stage_blob(staging, key, file, error))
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
    if (info->missing_alt.size && !staging->alt_id)
        staging->alt_id = g_strdup(build_id_hex(&info->missing_alt).text);
    return info;
}

static bool put_files(Staging *staging, DebugSet *set, GError **error)
{
    Blobs *blobs = staging->service->blobs;
    set->bytes = (int64_t)sym_index_size(staging->index);
    for (guint i = 0; i < staging->paths->len; i++) {
        g_autofree char *key = file_key(set->folder, i);
        struct stat status;
        if (stat(staging->paths->pdata[i], &status) == 0)
            set->bytes += status.st_size;
        if (!blobs_put_file(blobs, key, staging->paths->pdata[i], BLOB_DURABLE, error))
            return false;
    }
    g_autofree char *key = index_key(set->folder);
    return blobs_put_file(blobs, key, staging->index_path, BLOB_DURABLE, error);
}

bool staging_store(Staging *staging, int owner, bool *stored, GError **error)
{
    Service *service = staging->service;
    const SymIndexInfo *info = sym_index_info(staging->index);
    ProfileFlavorName flavor = profile_flavor_name(profile_flavor_of_build(info));
    g_autofree char *id = blobs_new_id();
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

bool debug_store_check_uploads(const json_t *files, GError **error)
{
    static const char *const roles[] = {FILE_ROLE_BINARY, FILE_ROLE_DEBUG, FILE_ROLE_ALT, FILE_ROLE_SPLIT, NULL};
    if (json_array_size(files) == 0 || json_array_size(files) > MAX_FILES)
        return error_fail(error, ANNEAL_ERROR_USAGE, "pack split DWARF into one .dwp file",
                          "a build has from 1 to %d files", MAX_FILES);
    JSON_FOR_EACH (file, files) {
        const char *id = json_text(file, "upload"), *role = json_text(file, "role");
        if (!id || strlen(id) != BLOB_ID_DIGITS || id[strspn(id, "0123456789abcdef")] || !json_text(file, "name") ||
            !role || !g_strv_contains(roles, role))
            return error_fail(error, ANNEAL_ERROR_USAGE, "docs/http.md describes it",
                              "each file needs an upload's id, a name and a role");
    }
    return true;
}

static bool stage_upload(Staging *staging, const json_t *file, GError **error)
{
    const char *id = json_text(file, "upload"), *alt_id = json_text(file, "build_id");
    BuildId alt;
    if (strcmp(json_text(file, "role"), FILE_ROLE_ALT) == 0 && alt_id && !staging->alt_id &&
        build_id_parse(&alt, alt_id, NULL))
        staging->alt_id = g_strdup(build_id_hex(&alt).text);

    g_autofree char *key = upload_key(id);
    g_autoptr(GError) cause = NULL;
    if (stage_blob(staging, key, file, &cause))
        return true;
    if (is_gone(cause))
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "send the file again", "upload %s has expired or been used",
                          id);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool debug_store_adopt_uploads(Service *service, const char *build_id, int owner, const json_t *files, bool *stored,
                               GError **error)
{
    g_autoptr(Staging) staging = staging_new(service, build_id, error);
    if (!staging)
        return false;
    JSON_FOR_EACH (file, files)
        if (!stage_upload(staging, file, error))
            return false;
    return staging_index(staging, error) && staging_store(staging, owner, stored, error);
}

void debug_store_remove_uploads(Service *service, const json_t *files)
{
    JSON_FOR_EACH (file, files) {
        g_autofree char *key = upload_key(json_text(file, "upload"));
        blobs_remove_checked(service->blobs, key, NULL);
    }
}

/* Reading */

/* Always fails. Where the cause is the loss of one of the set's files, it makes way for new ones. */
static bool fail_unusable(Service *service, const DebugSet *set, const GError *cause, GError **error)
{
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE))
        return error_fail(error, ANNEAL_ERROR_UNAVAILABLE, error_remedy(cause), "%s", cause->message);
    if (is_gone(cause) && (!installation_reach(service->blobs, error) || !debug_sets_give_up(service->db, set, error)))
        return false;
    return error_fail(error, ANNEAL_ERROR_FAILED,
                      set->owner > 0 ? "upload it again with `anneal register`"
                                     : "try again, and it will be fetched anew",
                      "the stored debug info of %s is unusable: %s", set->build_id, cause->message);
}

static HeldIndex *index_again(Service *service, const DebugSet *set, const char *key, GError **error)
{
    g_autoptr(Staging) staging = staging_from_set(service, set, error);
    bool is_stored = staging && staging_index(staging, error) &&
                     blobs_put_file(service->blobs, key, staging->index_path, BLOB_DURABLE, error);
    return is_stored ? index_cache_open(service->indexes, service->blobs, key, error) : NULL;
}

bool debug_store_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error)
{
    *held = NULL;
    /* The first failure may only mean that a richer set has just replaced this one. */
    for (int attempt = 0; !*held; attempt++) {
        g_autoptr(DebugSet) set = NULL;
        if (!debug_sets_best(service->db, build_id, scope, &set, error))
            return false;
        if (!set)
            return true;
        g_autofree char *key = index_key(set->folder);
        g_autoptr(GError) cause = NULL;
        *held = index_cache_open(service->indexes, service->blobs, key, &cause);
        if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE))
            return fail_unusable(service, set, cause, error);
        if (*held || attempt == 0)
            continue;
        log_message("indexing %s again: %s", build_id, cause->message);
        g_clear_error(&cause);
        *held = index_again(service, set, key, &cause);
        if (!*held)
            return fail_unusable(service, set, cause, error);
    }
    return true;
}

/* NULL if the set has no such file. */
static char *key_of_role(const DebugSet *set, const char *role)
{
    for (size_t i = 0; set && i < json_array_size(set->files); i++)
        if (g_strcmp0(json_text(json_array_get(set->files, i), "role"), role) == 0)
            return file_key(set->folder, i);
    return NULL;
}

GBytes *debug_store_read_file(Service *service, const char *build_id, int scope, const char *kind, GError **error)
{
    g_autoptr(DebugSet) set = NULL;
    g_autoptr(DebugSet) holder = NULL;
    g_autoptr(HeldIndex) held = NULL;
    if (!debug_sets_best(service->db, build_id, scope, &set, error) ||
        (!set && !debug_sets_holding_alt(service->db, build_id, scope, &holder, error)) ||
        !debug_store_open(service, build_id, scope, &held, error))
        return NULL;
    bool wants_debug = strcmp(kind, "debuginfo") == 0;
    g_autofree char *key = wants_debug ? key_of_role(set ? set : holder, set ? FILE_ROLE_DEBUG : FILE_ROLE_ALT) : NULL;
    /* Clients keep what they get, so a stripped binary must not pass for debug info. */
    if (!key && (!wants_debug || (held && sym_index_info(held->index)->detail >= SYM_DETAIL_LINES)))
        key = key_of_role(set, FILE_ROLE_BINARY);
    if (!key) {
        error_set(error, ANNEAL_ERROR_NOT_FOUND, "upload it with `anneal register`", "the server has no %s for %s",
                  kind, build_id);
        return NULL;
    }
    g_autoptr(GError) cause = NULL;
    GBytes *file = blobs_map(service->blobs, key, &cause);
    if (!file)
        fail_unusable(service, set ? set : holder, cause, error);
    return file;
}
