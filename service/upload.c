#include "service/upload.h"

#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "service/staging.h"
#include "service/state.h"
#include "storage/random_id.h"

enum { MAX_FILES = 100000 };

static char *upload_key(const char *id)
{
    return g_strconcat(UPLOADS_FOLDER "/", id, NULL);
}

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
    g_autofree char *id = random_id(BLOB_ID_DIGITS);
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

bool uploads_check(const json_t *files, GError **error)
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
    if (strcmp(json_text(file, "role"), FILE_ROLE_ALT) == 0 && alt_id && build_id_parse(&alt, alt_id, NULL))
        staging_note_alt_id(staging, &alt);

    g_autofree char *key = upload_key(id);
    g_autoptr(GError) cause = NULL;
    if (staging_add_blob(staging, key, file, &cause))
        return true;
    if (g_error_matches(cause, ANNEAL_ERROR, ANNEAL_ERROR_NOT_FOUND))
        return error_fail(error, ANNEAL_ERROR_NOT_FOUND, "send the file again", "upload %s has expired or been used",
                          id);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool uploads_adopt(Service *service, const char *build_id, int owner, const json_t *files, bool *stored, GError **error)
{
    g_autoptr(Staging) staging = staging_new(service, build_id, error);
    if (!staging)
        return false;
    JSON_FOR_EACH (file, files)
        if (!stage_upload(staging, file, error))
            return false;
    return staging_index(staging, error) && staging_store(staging, owner, stored, error);
}

void uploads_remove(Service *service, const json_t *files)
{
    JSON_FOR_EACH (file, files) {
        g_autofree char *key = upload_key(json_text(file, "upload"));
        blobs_remove_checked(service->blobs, key, NULL);
    }
}
