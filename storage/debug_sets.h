/* The debug files of a build and their index, for each owner. */
#pragma once

#include <stdint.h>

#include "storage/tokens.h"

typedef struct {
    char *build_id;
    int owner;
    char *folder;  /* of blobs */
    json_t *files; /* [{"name", "role"}]; a file's blob is named by its position */
    int64_t bytes, richness;
    char *flavor; /* NULL if too poor for profiles */
    char *alt_id; /* of the dwz alt file; may be NULL */
    bool lacks_alt;
} DebugSet;

void debug_set_free(DebugSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugSet, debug_set_free)

/* The blob of its file at that position. */
char *debug_set_file_key(const DebugSet *set, size_t position);

/* These set *set to NULL if there is none. scope is an owner, or OWNER_ANY; may_read_set, in the
 * migrations, says what else it sees. */
bool debug_sets_best(Db *db, const char *build_id, int scope, DebugSet **set, GError **error);
bool debug_sets_holding_alt(Db *db, const char *alt_id, int scope, DebugSet **set, GError **error);
/* A GPtrArray of every owner's DebugSet, but for OWNER_HOSTS. */
GPtrArray *debug_sets_of_build(Db *db, const char *build_id, GError **error);

/* Stores set if its owner has none as rich, and then asks for refreshes. *unused becomes the folder that lost: the
 * old set's, this one's, or NULL. */
bool debug_sets_offer(Db *db, const DebugSet *set, char **unused, GError **error);

/* For a set whose files are damaged. One that we can get again is forgotten, and asked for; one that an owner uploaded
 * stays, but loses to any that is offered. */
bool debug_sets_give_up(Db *db, const DebugSet *set, GError **error);

/* Forgets the least used of debuginfod's sets that no profile needs, until all fit the budget, those fit half of it, or
 * one is left. Returns their folders. */
char **debug_sets_evict(Db *db, int64_t budget_bytes, GError **error);
