/* Owners, what they are granted, and the builds that they may use. migrations/004_access.sql has the rules. */
#pragma once

#include "storage/tokens.h"

/* Sets *id to 0 if there is none. It is 0 or less too for the holders of files that have no tokens. */
bool owners_find(Db *db, const char *name, int64_t *id, GError **error);
/* Finds the owner, or adds it with no grants. */
bool owners_ensure(Db *db, const char *name, int64_t *id, GError **error);
/* changes has either or both of "services" and "trusted". */
bool owners_change(Db *db, int owner, const json_t *changes, GError **error);
/* As docs/http.md has them: that one, or with OWNER_ANY all. */
json_t *owners_describe(Db *db, int scope, GError **error);

typedef struct {
    bool may_use;  /* its samples */
    bool is_held;  /* by anyone */
    bool is_known; /* the server has samples or files of it */
} BuildRights;

bool owners_build_rights(Db *db, int owner, const char *build_id, BuildRights *rights, GError **error);
/* Whether the owner's stacks may be named from what hosts and private upstreams gave for a build. */
bool owners_may_name_stacks(Db *db, int scope, const char *build_id, bool *may, GError **error);
/* Whether a private upstream may be asked for an alt file that one of the owner's uploads refers to. */
bool owners_may_fetch_alt(Db *db, int owner, const char *alt_id, bool *may, GError **error);
