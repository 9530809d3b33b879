/* Taking in batches. */
#pragma once

#include "service/service.h"

/* Checks an encoded batch and returns once it is durable. *is_new is false if its id was already stored.
 * Fails with ANNEAL_ERROR_BUSY under overload (service/intake.h). */
bool ingest_batch(Service *service, GBytes *encoded, bool *is_new, GError **error);

/* Makes all that has been acknowledged visible to status and profiles. The workers do this every second. */
bool ingest_catch_up(Service *service, GError **error);
