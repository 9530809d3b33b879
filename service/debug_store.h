/* Reading the debug files and indexes that service/staging.h has stored. */
#pragma once

#include "service/index_cache.h"
#include "service/service.h"
#include "storage/debug_sets.h"

/* Sets *held to NULL if the scope has no debug info for the build. An index that is damaged, or of an earlier
 * release, is made again. */
bool debug_store_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error);

/* For debuginfod's protocol: maps the "debuginfo" or "executable" of a build or alt file. */
GBytes *debug_store_read_file(Service *service, const char *build_id, int scope, const char *kind, GError **error);
