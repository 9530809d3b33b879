/* A browser trades a token for a session, so that it never stores the token. Any replica knows any session. */
#pragma once

#include "service/service.h"

enum { SESSION_LIFETIME_S = 7 * 86400 };

/* secret is random text of the caller's making. */
bool session_begin(Service *service, const Caller *caller, const char *secret, GError **error);
/* Fails with ANNEAL_ERROR_DENIED once the session or its token has ended. */
bool session_authenticate(Service *service, const char *secret, Caller *caller, GError **error);
bool session_end(Service *service, const char *secret, GError **error);
