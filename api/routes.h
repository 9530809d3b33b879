/* The table of routes, and their handlers. */
#pragma once

#include "api/request.h"

typedef bool Handler(Request *request, GError **error);

enum { ROUTE_OPEN = 0 };

typedef struct {
    const char *method;
    const char *pattern; /* a part in braces stands for any one part */
    unsigned roles;      /* those allowed besides admin, or ROUTE_OPEN for no token */
    Handler *handle;
    enum { BODY_BYTES, BODY_JSON, BODY_FILE } body;
    uint64_t max_bytes;
} Route;

const Route *routes_match(const char *method, const char *path, char ***parameters, GError **error);

/* routes_hosts.c */
Handler route_heartbeat, route_host_binary, route_hosts, route_telemetry, route_start_job, route_jobs, route_job,
    route_cancel_job;
/* routes_names.c */
Handler route_overview, route_status, route_upload, route_register, route_unregister, route_versions, route_changes,
    route_pin, route_unpin, route_exclude, route_undo_exclusion;
/* routes_profiles.c */
Handler route_latest, route_fresh, route_version;
/* routes_stacks.c */
Handler route_stacks;
/* routes_symbols.c */
Handler route_symbolize, route_debuginfo, route_executable;
