/* The fleet's binaries by the CPU that they use, and where PGO would save most. docs/gains.md has the JSON. */
#pragma once

#include "service/service.h"

json_t *ranking_of_fleet(Service *service, const Caller *caller, GError **error);
