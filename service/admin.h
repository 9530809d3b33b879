/* Tokens, owners and the audit trail. Requests and replies are the JSON of docs/http.md. */
#pragma once

#include "service/service.h"

/* At the start: makes admin.token if it is not there, and lets it in. */
bool admin_ensure_first_token(Service *service, GError **error);

json_t *admin_create_token(Service *service, const Caller *caller, const json_t *request, GError **error);
json_t *admin_list_tokens(Service *service, GError **error);
/* Returns once no replica takes the token. */
json_t *admin_revoke_token(Service *service, const Caller *caller, const char *id, GError **error);

json_t *admin_list_owners(Service *service, GError **error);
json_t *admin_change_owner(Service *service, const Caller *caller, const char *name, const json_t *request,
                           GError **error);

/* Users' text; any may be NULL. */
typedef struct {
    const char *subject, *since, *before, *limit;
} AuditRequest;

json_t *admin_read_audit(Service *service, const Caller *caller, const AuditRequest *request, GError **error);
