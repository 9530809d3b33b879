/* Getting debug info from debuginfod servers. Each has a job queue and workers of its own, so one that hangs delays
 * no other. */
#pragma once

#include "service/service.h"
#include "storage/jobs.h"
#include "symbolizer/debuginfod.h"

/* Asks the upstreams that may be asked, unless the scope has complete debug info for the build. Returns when it has,
 * when all have answered, or when patience runs out. */
bool fetch_and_wait(Service *service, const char *build_id, int scope, unsigned patience_s, GError **error);

/* The same, but any debug info will do, and so will an alt file of that id. */
bool fetch_if_absent(Service *service, const char *build_id, int scope, unsigned patience_s, GError **error);

/* Asks for every registered build that still wants debug info, as upstreams may have been added. */
bool fetch_wanted(Service *service, GError **error);

/* Sets *why to the reason that a build cannot give a profile, and the remedy. Its code is ANNEAL_ERROR_UNAVAILABLE
 * while an upstream has yet to give a real answer, else ANNEAL_ERROR_NOT_FOUND. */
void fetch_explain(Service *service, const char *build_id, int scope, GError **why);

bool fetch_run_job(Service *service, const Upstream *upstream, const Job *job, GError **error);
