/* One build against another, as docs/gains.md describes it. Each result is also kept, to outlive its data. */
#pragma once

#include "service/gains/contenders.h"
#include "service/service.h"
#include "storage/names.h"

/* Finding the functions that moved means reading samples. Without that, a comparison has those that were last found. */
json_t *comparison_make(Service *service, const Name *name, Pair pair, bool finds_functions, GError **error);
