/* How a name's work is counted, and the counts as they arrive. docs/gains.md and wire/meters.h have the JSON. */
#pragma once

#include "service/service.h"
#include "storage/names.h"

/* These answer with {name, work}. A NULL request stops the counting. */
json_t *work_show(Service *service, const Name *name, GError **error);
json_t *work_configure(Service *service, const Caller *caller, const Name *name, const json_t *request, GError **error);

/* Takes the running total of a counter. A sampler's token may push for any name that takes it. */
json_t *work_push(Service *service, const Caller *caller, const char *name, const json_t *request, GError **error);

/* Takes a sampler's readings, and answers with what it is to measure. */
json_t *work_exchange(Service *service, const json_t *request, GError **error);
