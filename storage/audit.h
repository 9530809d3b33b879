/* The record of who changed what. */
#pragma once

#include "storage/tokens.h"

typedef struct {
    const char *action;  /* such as "pin" */
    int owner;           /* of the subject; it may read the entry */
    const char *subject; /* a name, "token N" or "owner NAME" */
    json_t *details;     /* an object, or NULL; recording takes it */
} AuditEntry;

/* Adds the entry to the transaction that made the change, and commits both. A NULL caller is the server itself. */
bool audit_commit(Db *transaction, const Caller *caller, AuditEntry entry, GError **error);

/* Members that are NULL or 0 select everything. */
typedef struct {
    const char *subject;
    int64_t since, before_id;
} AuditQuery;

/* As docs/http.md has them, newest first. */
json_t *audit_read(Db *db, int scope, const AuditQuery *query, int64_t limit, GError **error);
