/* Names, the builds registered under them, and what is excluded from their profiles. */
#pragma once

#include <stdint.h>

#include "storage/tokens.h"

enum { NAME_MAX_BYTES = 200 };

typedef struct {
    int64_t id;
    int owner;
    char text[NAME_MAX_BYTES + 1];
} Name;

/* Sets name->id to 0 if the owner (or OWNER_ANY) has no such name. */
bool names_find(Db *db, const char *text, int scope, Name *name, GError **error);
/* Sets name->id, which is 0 if anyone has the name already. */
bool names_add(Db *db, Name *name, GError **error);
bool names_count(Db *db, int owner, int64_t *count, GError **error);
bool names_count_builds(Db *db, const Name *name, int64_t *count, GError **error);
/* Those that have builds. */
char **names_list(Db *db, int scope, GError **error);

/* A build's profile, if it is known to have had none. */
#define PROFILE_NONE "none"

typedef struct {
    const char *build_id;
    const char *release, *revision, *profile; /* NULL keeps what an earlier registration said */
    bool is_public;
} Registration;

bool names_register(Db *db, const Name *name, const Registration *registration, GError **error);
/* A NULL build_id means every build. */
bool names_unregister(Db *db, const Name *name, const char *build_id, int64_t *removed, GError **error);

typedef struct {
    char *build_id;
    char *release;     /* may be NULL */
    char *flavor;      /* NULL until it has debug info that can give a profile */
    int64_t samples;   /* of all time */
    int64_t last_hour; /* with samples; 0 if none */
} Build;

/* A GArray of Build, newest first. Given a build_id, it holds just that one, registered or not, if the
 * owner may use it.
 * Given a release, only the builds of it. */
GArray *names_builds(Db *db, const Name *name, const char *build_id, const char *release, GError **error);

/* An exclusion has any of build_id, host, since, until (Unix times) and note; a stored one also has an id. */
bool names_add_exclusion(Db *db, const Name *name, const json_t *exclusion, int64_t *id, GError **error);
bool names_remove_exclusion(Db *db, const Name *name, int64_t id, int64_t *removed, GError **error);
json_t *names_exclusions(Db *db, const Name *name, GError **error);
