/* What release engineers ask: a name's gains, and its benchmark reports. docs/gains.md has the JSON. */
#pragma once

#include "pgo/gains/report.h"
#include "service/service.h"
#include "storage/names.h"

/* Users' text. Any may be NULL. */
typedef struct {
    const char *release, *against, *tolerance;
} GainsQuery;

json_t *gains_of_name(Service *service, const Name *name, const GainsQuery *query, GError **error);

/* The report belongs to build_id, or else to the build of options->release. */
json_t *gains_report(Service *service, const Name *name, const char *build_id, GBytes *file,
                     const ReportOptions *options, GError **error);
json_t *gains_withdraw_report(Service *service, const Caller *caller, const Name *name, const char *id, GError **error);

/* JOB_GAINS: brings a name's kept comparisons up to date. */
bool gains_refresh(Service *service, const char *name, GError **error);
/* JOB_SWEEP_WORK */
bool gains_sweep(Service *service, const char *subject, GError **error);
