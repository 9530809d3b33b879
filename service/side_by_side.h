/* Spreads numbered steps that can fail over a few threads. */
#pragma once

#include "base/error.h"

enum { SIDE_BY_SIDE_THREADS = 4 };

/* worker is below SIDE_BY_SIDE_THREADS, and no two running steps share one. */
typedef bool SideBySideStep(void *data, size_t number, unsigned worker, GError **error);

/* Runs steps 0 to count - 1 on up to that many threads, and no more than there are cores. A thread whose step fails
 * takes no other, and one of the failures is reported. */
bool side_by_side(size_t count, size_t most_threads, SideBySideStep *step, void *data, GError **error);
