/* Who is asking, and whether they may use the route. What they may see there is for service/access.h. */
#pragma once

#include "api/routes.h"

/* Sets request->caller, unless the route is open. */
bool auth_admit(Request *request, const Route *route, GError **error);
