/* Compares two builds by their benchmark reports. docs/gains.md explains the method. */
#pragma once

#include "pgo/gains/estimate.h"

enum { BENCHMARK_MIN_RUNS = 3, BENCHMARK_MIN_SESSIONS = 3 };

/* Each side is an array of reports, oldest first, and a report is the "benchmarks" that report_parse gives.
 * Returns an estimate as JSON, with "results" for each benchmark and a "note". */
json_t *benchmarks_compare(const json_t *base, const json_t *build);
