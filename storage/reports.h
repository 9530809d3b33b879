/* Read-only summaries, in the shape that docs/http.md describes. Times are Unix times. */
#pragma once

#include "storage/names.h"

/* All that arrived, the scope's names, the busiest unregistered builds, and jobs that keep failing. */
json_t *reports_overview(Db *db, int scope, GError **error);
/* {"builds", "sources", "trace_ends"} of one name. */
json_t *reports_name(Db *db, const Name *name, GError **error);
/* Its lines, each with its versions, newest first. */
json_t *reports_versions(Db *db, const Name *name, GError **error);
