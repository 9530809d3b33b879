/* Spreads numbered jobs over threads. */
#pragma once

#include <stddef.h>

/* worker is below the number of threads, and no two running jobs share one. */
typedef void ParallelJob(void *data, size_t job, unsigned worker);

/* Runs jobs 0 to count - 1, starting them in that order, and returns when all have ended. */
void parallel_run(size_t count, unsigned threads, ParallelJob *run, void *data);
