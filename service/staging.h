/* The files of one build, gathered in a scratch directory, indexed, and stored as a DebugSet. They are untrusted: only
 * the indexer's child ever parses them. */
#pragma once

#include "service/service.h"
#include "storage/debug_sets.h"
#include "symbolizer/sym_index.h"

/* What a file is to its build. */
#define FILE_ROLE_BINARY "binary"
#define FILE_ROLE_DEBUG "debug"
#define FILE_ROLE_ALT "alt"
#define FILE_ROLE_SPLIT "split"

typedef struct Staging Staging;

Staging *staging_new(Service *service, const char *build_id, GError **error);
Staging *staging_from_set(Service *service, const DebugSet *set, GError **error);
void staging_free(Staging *staging);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

/* The path at which the next file is to be made, and then to be added. name is for messages only. */
char *staging_next_path(Staging *staging, const char *name, GError **error);
void staging_add(Staging *staging, const char *path, const char *role);
/* Adds a copy of a blob. file is {"name", "role"}. */
bool staging_add_blob(Staging *staging, const char *key, const json_t *file, GError **error);
/* The id of the build's dwz alt file. The first one counts. */
void staging_note_alt_id(Staging *staging, const BuildId *id);

/* Fails unless the files are of the build. The result lasts until the next call. */
const SymIndexInfo *staging_index(Staging *staging, GError **error);
/* After staging_index. *stored is false if the owner already had files as rich. */
bool staging_store(Staging *staging, int owner, bool *stored, GError **error);
/* After staging_index: replaces only the index of the set that the files came from. */
bool staging_store_index(Staging *staging, const DebugSet *set, GError **error);
/* Where this release keeps a set's index. */
char *staging_index_key(const DebugSet *set);
