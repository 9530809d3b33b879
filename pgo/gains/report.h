/* Reads a file of benchmark runs: hyperfine's JSON, Google Benchmark's JSON, or a table. */
#pragma once

#include "base/json.h"

enum { REPORT_MAX_BYTES = 16 << 20, REPORT_MAX_BENCHMARKS = 5000, REPORT_MAX_RUNS = 200000, REPORT_MAX_NAME = 4096 };

/* Any text may be NULL. */
typedef struct {
    const char *only; /* the one benchmark to keep */
    /* For tables: */
    const char *release; /* chooses among the rows, if a column names releases */
    const char *column;
    const char *decimal_mark; /* "." or "," */
    const char *better;       /* "lower" or "higher" */
} ReportOptions;

/* {format, runs, benchmarks: [{name, unit, higher_is_better, runs: [number]}]}. There is at least one benchmark, each
 * has at least one run, and every run is above 0. Times are in the unit "s". */
json_t *report_parse(GBytes *file, const ReportOptions *options, GError **error);
