/* The table of routes, and their handlers. */
#pragma once

#include "api/request.h"
#include "storage/names.h"

typedef bool Handler(Request *request, GError **error);

/* Among a route's roles. */
enum {
    ROUTE_OPEN = 0,            /* alone: it needs no token */
    ROUTE_FLEET = 1 << 8,      /* it concerns all services, so the caller must see the fleet */
    ROUTE_ANY_RATE = 1 << 9,   /* thousands of machines may share a token for it */
    ROUTE_IN_OUTAGE = 1 << 10, /* it answers while the database is away, to the tokens that last worked */
};

typedef struct {
    const char *method;
    const char *pattern; /* a part in braces stands for any one part */
    unsigned roles;      /* those allowed besides admin, and ROUTE_ bits */
    Handler *handle;
    enum { BODY_BYTES, BODY_JSON, BODY_FILE } body;
    uint64_t max_bytes;
} Route;

/* Each route is also described in api/openapi/, and has a row in docs/http.md. */
const Route *routes_all(size_t *count);
const Route *routes_match(const char *method, const char *path, char ***parameters, GError **error);

/* The name that the path begins with, if it is the caller's. */
bool route_find_name(const Request *request, Name *name, GError **error);

/* routes_access.c */
Handler route_whoami, route_create_token, route_tokens, route_revoke_token, route_owners, route_change_owner,
    route_audit;
/* routes_gains.c */
Handler route_ranking, route_gains, route_report, route_withdraw_report, route_work, route_change_work, route_push_work,
    route_meters;
/* routes_hosts.c */
Handler route_heartbeat, route_host_binary, route_hosts, route_telemetry, route_start_job, route_jobs, route_job,
    route_cancel_job;
/* routes_names.c */
Handler route_overview, route_status, route_upload, route_register, route_unregister, route_versions, route_changes,
    route_pin, route_unpin, route_exclude, route_undo_exclusion;
/* routes_profiles.c */
Handler route_latest, route_fresh, route_version;
/* routes_server.c */
Handler route_health, route_ready, route_queue, route_retry, route_metrics, route_openapi;
/* routes_stacks.c */
Handler route_stacks, route_stack_choices, route_stack_timeline;
/* routes_symbols.c */
Handler route_symbolize, route_debuginfo, route_executable;
/* routes_web.c */
Handler route_page, route_asset;
/* session.c */
Handler route_sign_in, route_sign_out;
