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

enum {
    OWNER_HOSTS = -2, /* binaries that samplers uploaded, which OWNER_ANY leaves out */
    OWNER_ANY = -1,   /* in a lookup: whoever owns it */
    OWNER_DEBUGINFOD = 0,
    OWNER_DEFAULT = 1,
};

typedef struct {
    int owner;
    Role role;
} Caller;

/* The owner whose things the caller may see. */
static inline int caller_scope(const Caller *caller)
{
    return caller->role == ROLE_ADMIN ? OWNER_ANY : caller->owner;
}

/* A token that is already there stays as it is, even if revoked. */
bool tokens_add(Db *db, const char *token, Caller holder, const char *label, GError **error);
/* Fails with ANNEAL_ERROR_DENIED for an unknown or revoked token. */
bool tokens_find(Db *db, const char *token, Caller *holder, GError **error);
