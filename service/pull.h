/* Finding the profile that a build asks for. */
#pragma once

#include "base/build_id.h"
#include "service/service.h"
#include "storage/versions.h"

/* Users' text; all but name may be NULL. */
typedef struct {
    const char *name, *format;
    const char *release, *build_id, *arch, *select;
    const char *probes; /* "yes" or "no" */
    bool fresh;
} PullQuery;

typedef struct {
    VersionFile file;
    /* The rest is set by pull_latest only. */
    char flavor[48];
    BuildIdHex build; /* the newest build that the line is for */
    int64_t samples;
    double readiness;
    bool is_pinned;
} Pulled;

bool pull_latest(Service *service, const Caller *caller, const PullQuery *query, Pulled *pulled, GError **error);

/* digest may be cut to 8 digits. Given a format, finds the same version in that format. */
bool pull_version(Service *service, const Caller *caller, const char *name, const char *digest, const char *format,
                  Pulled *pulled, GError **error);
