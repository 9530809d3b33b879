/* The OpenAPI description. The files in api/openapi/ are merged: they say what each route does, takes and returns. What
 * the table of routes knows is added from there: the path's parameters, the roles and the limit on the body. */
#pragma once

#include "base/json.h"

json_t *openapi_describe(GError **error);
