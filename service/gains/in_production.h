/* The production part of a comparison. */
#pragma once

#include "service/gains/contenders.h"
#include "service/service.h"
#include "storage/names.h"

json_t *in_production_compare(Service *service, const Name *name, Pair pair, GError **error);
