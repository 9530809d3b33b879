/* Who a token is, and what it may see: the rules of docs/security.md. A refusal is ANNEAL_ERROR_DENIED.
 * Names are guarded by registry_find_name, and debug files by the scope that debug_store.h takes. */
#pragma once

#include "service/service.h"

bool access_authenticate(Service *service, const char *token, Caller *caller, GError **error);
/* For a session that a token began. */
bool access_authenticate_id(Service *service, int token_id, Caller *caller, GError **error);
/* While the database is away: whether the token worked when it was last there. */
bool access_recall(Service *service, const char *token, Caller *caller);

/* For what concerns all services: hosts, totals, and sending samples. */
bool access_check_fleet(const Caller *caller, GError **error);
/* For a service's stacks and jobs. A NULL name means all services. */
bool access_check_service(Service *service, const Caller *caller, const char *name, GError **error);
/* Whether an owner, as access_describe gives it, is granted the service. */
bool access_grants(const json_t *who, const char *name);
/* For the samples of a build that a request names by its id. */
bool access_check_build(Service *service, const Caller *caller, const char *build_id, GError **error);
/* For registering a build. */
bool access_check_claim(Service *service, const Caller *caller, const char *build_id, bool has_files, GError **error);

json_t *access_describe(Service *service, const Caller *caller, GError **error);
