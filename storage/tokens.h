/* Tokens, stored as their SHA-256. */
#pragma once

#include "storage/db.h"

/* Bits, so that a route can allow several. */
typedef enum {
    ROLE_SAMPLER = 1 << 0,
    ROLE_BUILDER = 1 << 1,
    ROLE_VIEWER = 1 << 2,
    ROLE_OWNER = 1 << 3,
    ROLE_ADMIN = 1 << 4,
} Role;

const char *role_name(Role role);
bool role_parse(const char *text, Role *role, GError **error);

enum {
    OWNER_PRIVATE_DEBUGINFOD = -3,
    OWNER_HOSTS = -2,     /* binaries that samplers uploaded, which OWNER_ANY leaves out */
    OWNER_ANY = -1,       /* in a lookup: whoever owns it */
    OWNER_DEBUGINFOD = 0, /* what public servers gave, which everyone sees */
    OWNER_DEFAULT = 1,
};

typedef struct {
    int owner;
    Role role;
    int token_id;
    bool sees_fleet; /* an admin, a sampler, or of an owner who is granted every service */
} Caller;

/* The owner whose things the caller may see. */
static inline int caller_scope(const Caller *caller)
{
    return caller->role == ROLE_ADMIN ? OWNER_ANY : caller->owner;
}

/* The key by which a token is stored. The caller frees it. */
char *token_hash(const char *token);

/* A lifetime of 0 is for ever. A token that is already there stays as it is, even if revoked, and *id becomes 0. */
bool tokens_add(Db *db, const char *token, Caller holder, const char *label, int64_t lifetime_s, int64_t *id,
                GError **error);
/* Sets *owner to 0 if no such token is still to be revoked. */
bool tokens_revoke(Db *db, int64_t id, int64_t *owner, GError **error);
/* Of those that work now. */
bool tokens_count(Db *db, Role role, int64_t *count, GError **error);
/* As docs/http.md has them: the one with that id, or with 0 all. */
json_t *tokens_describe(Db *db, int64_t id, GError **error);

/* Text that changes whenever the answer of tokens_load does. */
char *tokens_version(Db *db, GError **error);
/* Maps the hash of each token that works now to its Caller. */
GHashTable *tokens_load(Db *db, GError **error);
