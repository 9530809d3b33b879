/* Debug files and their indexes. The files are untrusted: only the indexer's child ever reads them. */
#pragma once

#include "service/index_cache.h"
#include "service/service.h"
#include "storage/debug_sets.h"

#define DEBUG_STORE_UPLOADS_FOLDER "uploads"
#define DEBUG_STORE_MAX_FILE_BYTES (INT64_C(16) << 30)

/* What a file is to its build. */
#define FILE_ROLE_BINARY "binary"
#define FILE_ROLE_DEBUG "debug"
#define FILE_ROLE_ALT "alt"
#define FILE_ROLE_SPLIT "split"

/* Sets *held to NULL if the scope has no debug info for the build. An index that is damaged, or of an earlier
 * release, is made again. */
bool debug_store_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error);

/* For debuginfod's protocol: maps the "debuginfo" or "executable" of a build or alt file. */
GBytes *debug_store_read_file(Service *service, const char *build_id, int scope, const char *kind, GError **error);

/* A file that is arriving. Freeing it unfinished discards it. */
typedef struct Upload Upload;

Upload *upload_begin(Service *service, GError **error);
bool upload_write(Upload *upload, const void *data, size_t size, GError **error);
/* Returns the id by which a registration can name it, once. */
char *upload_finish(Upload *upload, GError **error);
void upload_free(Upload *upload);

/* files is [{"upload", "name", "role"}]; the other two take only what this has passed. */
bool debug_store_check_uploads(const json_t *files, GError **error);
/* *stored is false if the owner already had files as rich. */
bool debug_store_adopt_uploads(Service *service, const char *build_id, int owner, const json_t *files, bool *stored,
                               GError **error);
void debug_store_remove_uploads(Service *service, const json_t *files);

/* The files of one build, gathered in a scratch directory. */
typedef struct Staging Staging;

Staging *staging_new(Service *service, const char *build_id, GError **error);
Staging *staging_from_set(Service *service, const DebugSet *set, GError **error);
void staging_free(Staging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

/* The path at which the next file is to be made, and then to be added. name is for messages only. */
char *staging_next_path(Staging *staging, const char *name, GError **error);
void staging_add(Staging *staging, const char *path, const char *role);

/* Fails unless the files are of the build. The result lasts until the next call. */
const SymIndexInfo *staging_index(Staging *staging, GError **error);
/* After staging_index. *stored is false if the owner already had files as rich. */
bool staging_store(Staging *staging, int owner, bool *stored, GError **error);
