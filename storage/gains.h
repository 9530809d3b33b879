/* Benchmark reports, the builds that can be compared, and the results. */
#pragma once

#include "storage/names.h"

enum { GAINS_REPORTS_A_BUILD = 20 };

/* Newest first: [{key, build_id, release, revision, profile, registered_at, arch, reports, has_work, has_record,
 * sampled_at, cores, version}]. has_record is whether a production estimate of it is kept.
 * reports is an array of ids; cores is over the last day that it ran; version is its profile's, if that is ours. */
json_t *gains_contenders(Db *db, const Name *name, GError **error);

/* report is from report_parse. Sets *id, and drops the build's oldest reports beyond the limit. */
bool gains_add_report(Db *db, const Name *name, const char *build_id, const char *release, const json_t *report,
                      int64_t *id, bool *is_new, GError **error);
bool gains_remove_report(Db *db, const Name *name, int64_t id, int64_t *removed, GError **error);
/* The newest 100: [{id, release, build_id, format, benchmarks, runs, reported_at}]. */
json_t *gains_list_reports(Db *db, const Name *name, GError **error);
/* For an array of ids, an array of each one's benchmarks. */
json_t *gains_read_reports(Db *db, const Name *name, const json_t *ids, GError **error);

/* {comparison, is_final}, or an empty object. It is final if no data has come since, or once what it rests on may have
 * begun to expire: days_needed before the first of the two builds stopped. base and build are keys. */
json_t *gains_find_record(Db *db, const Name *name, const char *base, const char *build, unsigned days_needed,
                          GError **error);
bool gains_keep_record(Db *db, const Name *name, const char *base, const char *build, const json_t *comparison,
                       GError **error);

/* Each build that ran in the last day, busiest first, if the scope may see it and it has that name, which may be NULL:
 * [{name, path, build_id, release, revision, profile, registered_at, cores, drift, profile_age_seconds, published_at,
 * comparison}]. drift is the most that a later version moved. comparison is its PGO gain if it has one, and else its
 * newest. */
json_t *gains_running_builds(Db *db, int scope, const char *name, GError **error);
