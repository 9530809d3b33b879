/* The fleet's binaries by the CPU that they use, and where PGO would save most. docs/gains.md has the JSON. */
#pragma once

#include "service/service.h"

/* Of all that the caller may see, or unless name is NULL of that binary alone. */
json_t *ranking_of_fleet(Service *service, const Caller *caller, const char *name, GError **error);
