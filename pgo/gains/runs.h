/* What the readers of reports share. */
#pragma once

#include "pgo/gains/report.h"

typedef struct {
    const ReportOptions *options;
    json_t *by_name; /* benchmarks as report_parse gives them */
    size_t count;
} Runs;

typedef struct {
    const char *benchmark, *unit;
    bool higher_is_better;
    double value;
} Run;

bool runs_add(Runs *runs, Run run, GError **error);

/* The seconds in a unit of time, such as "ms" or "Minutes"; 0 for any other text. */
double seconds_in_unit(const char *unit);

/* text is valid UTF-8. */
bool report_read_table(const char *text, Runs *runs, GError **error);
