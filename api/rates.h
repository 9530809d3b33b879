/* How fast each token may make requests. One that has been quiet may use up ten seconds' worth at once. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Rates Rates;

Rates *rates_new(int64_t requests_per_s);
void rates_free(Rates *rates);

/* Counts one request, or fails with ANNEAL_ERROR_BUSY. */
bool rates_admit(Rates *rates, int token_id, GError **error);
