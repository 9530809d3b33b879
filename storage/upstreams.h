/* What debuginfod servers have been asked, and what they answered. */
#pragma once

#include "storage/db.h"

/* Asks for a fetch job, unless the upstream has lately said that it lacks the build. */
bool upstreams_request(Db *db, const char *upstream, const char *build_id, GError **error);
/* Starts or doubles the pause before the upstream is asked again; a registered build is then asked for by itself. */
bool upstreams_note_miss(Db *db, const char *upstream, const char *build_id, GError **error);
bool upstreams_forget_misses(Db *db, const char *build_id, GError **error);
/* Forgets those of the builds that nobody has asked about for a week. */
bool upstreams_expire_misses(Db *db, GError **error);

/* {upstream: {"state": "asking", "failing" or "missing", "error"}} */
json_t *upstreams_states(Db *db, const char *build_id, GError **error);

typedef struct {
    bool is_wanted; /* registered, and its debug info is missing, too poor or incomplete */
    bool is_public; /* registered as public; or unregistered, never uploaded, and seen only among the system's files */
} BuildStanding;

bool upstreams_standing(Db *db, const char *build_id, BuildStanding *standing, GError **error);
char **upstreams_wanted_builds(Db *db, GError **error);
