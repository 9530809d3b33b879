/* A session's secret has two halves, and a request needs both.
 *
 * One is a cookie that no script can read. The other, the key, is stored by the pages and sent as a header. So a
 * request that another site forges has no key; and another port of the same host, to which browsers do send cookies,
 * learns only a half. */
#pragma once

#include "api/request.h"

#define SESSION_KEY_HEADER "Anneal-Session-Key"

/* Sets request->caller, for a request that has that header. */
bool session_identify(Request *request, GError **error);
