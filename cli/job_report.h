/* Profiling jobs, for people. */
#pragma once

#include "base/json.h"

/* One line on how far the hosts are. The caller frees it. */
char *job_report_progress(const json_t *job);

/* These print to stdout: one job with its hosts, or a list of jobs. */
void job_report_print(const json_t *job);
void job_report_print_list(const json_t *list);

/* The event under which the job's first stacks are found; NULL if it records none. Borrowed from job. */
const char *job_report_first_event(const json_t *job);
