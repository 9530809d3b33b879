#include "api/routes.h"

#include <string.h>

#include "service/hosts/uploads.h"
#include "service/ingest.h"
#include "wire/batch.h"

enum {
    READERS = ROLE_BUILDER | ROLE_VIEWER | ROLE_OWNER,
    SYMBOL_READERS = ROLE_VIEWER | ROLE_OWNER,
    SAMPLERS = ROLE_SAMPLER | ROLE_OWNER | ROUTE_FLEET | ROUTE_ANY_RATE,
    SMALL_BODY = 64 << 10,
    MEDIUM_BODY = 512 << 10,
    LARGE_BODY = 16 << 20,
};

static bool route_batch(Request *request, GError **error)
{
    bool is_new;
    return batch_check_packing(request->body, error) && ingest_batch(request->service, request->body, &is_new, error) &&
           request_reply_json(request, json_pack("{s:b, s:b}", "stored", true, "duplicate", !is_new));
}

/* The first match wins. */
static const Route routes[] = {
    {"GET", "/v1/profiles/{name}/latest", READERS | ROUTE_ANY_RATE, route_latest, BODY_BYTES, 0},
    {"POST", "/v1/profiles/{name}/fresh", ROLE_BUILDER | ROLE_OWNER, route_fresh, BODY_BYTES, 0},
    {"GET", "/v1/profiles/{name}/{digest}", READERS | ROUTE_ANY_RATE, route_version, BODY_BYTES, 0},
    {"POST", "/v1/batches", SAMPLERS, route_batch, BODY_BYTES, BATCH_MAX_BYTES},
    {"POST", "/v1/symbolize", SYMBOL_READERS, route_symbolize, BODY_BYTES, LARGE_BODY},
    {"GET", "/buildid/{id}/debuginfo", SYMBOL_READERS, route_debuginfo, BODY_BYTES, 0},
    {"GET", "/buildid/{id}/executable", SYMBOL_READERS, route_executable, BODY_BYTES, 0},
    {"POST", "/v1/uploads", ROLE_OWNER, route_upload, BODY_FILE, UPLOAD_MAX_BYTES},
    {"GET", "/v1/status", READERS, route_overview, BODY_BYTES, 0},
    {"GET", "/v1/binaries/{name}", READERS, route_status, BODY_BYTES, 0},
    {"PUT", "/v1/binaries/{name}/builds/{id}", ROLE_OWNER, route_register, BODY_JSON, LARGE_BODY},
    {"DELETE", "/v1/binaries/{name}/builds/{id}", ROLE_OWNER, route_unregister, BODY_BYTES, 0},
    {"DELETE", "/v1/binaries/{name}/builds", ROLE_OWNER, route_unregister, BODY_BYTES, 0},
    {"GET", "/v1/binaries/{name}/versions", READERS, route_versions, BODY_BYTES, 0},
    {"GET", "/v1/binaries/{name}/changes/{from}/{to}", READERS, route_changes, BODY_BYTES, 0},
    {"PUT", "/v1/binaries/{name}/pin", ROLE_OWNER, route_pin, BODY_JSON, SMALL_BODY},
    {"DELETE", "/v1/binaries/{name}/pin", ROLE_OWNER, route_unpin, BODY_BYTES, 0},
    {"POST", "/v1/binaries/{name}/exclusions", ROLE_OWNER, route_exclude, BODY_JSON, SMALL_BODY},
    {"DELETE", "/v1/binaries/{name}/exclusions/{id}", ROLE_OWNER, route_undo_exclusion, BODY_BYTES, 0},
    {"GET", "/v1/stacks", SYMBOL_READERS, route_stacks, BODY_BYTES, 0},
    {"GET", "/v1/stacks/choices", SYMBOL_READERS, route_stack_choices, BODY_BYTES, 0},
    {"GET", "/v1/stacks/timeline", SYMBOL_READERS, route_stack_timeline, BODY_BYTES, 0},
    {"POST", "/v1/heartbeats", SAMPLERS, route_heartbeat, BODY_JSON, MEDIUM_BODY},
    {"PUT", "/v1/host-binaries/{id}", SAMPLERS, route_host_binary, BODY_FILE, HOST_BINARY_MAX_BYTES},
    {"GET", "/v1/hosts", SYMBOL_READERS | ROUTE_FLEET, route_hosts, BODY_BYTES, 0},
    {"GET", "/v1/telemetry", SYMBOL_READERS | ROUTE_FLEET, route_telemetry, BODY_BYTES, 0},
    {"POST", "/v1/jobs", ROLE_OWNER, route_start_job, BODY_JSON, MEDIUM_BODY},
    {"GET", "/v1/jobs", SYMBOL_READERS, route_jobs, BODY_BYTES, 0},
    {"GET", "/v1/jobs/{id}", SYMBOL_READERS, route_job, BODY_BYTES, 0},
    {"DELETE", "/v1/jobs/{id}", ROLE_OWNER, route_cancel_job, BODY_BYTES, 0},
    {"GET", "/v1/ranking", READERS, route_ranking, BODY_BYTES, 0},
    {"GET", "/v1/gains/{name}", READERS, route_gains, BODY_BYTES, 0},
    {"POST", "/v1/gains/{name}/reports", ROLE_OWNER, route_report, BODY_BYTES, LARGE_BODY},
    {"DELETE", "/v1/gains/{name}/reports/{id}", ROLE_OWNER, route_withdraw_report, BODY_BYTES, 0},
    {"GET", "/v1/gains/{name}/work", READERS, route_work, BODY_BYTES, 0},
    {"PUT", "/v1/gains/{name}/work", ROLE_OWNER, route_change_work, BODY_JSON, SMALL_BODY},
    {"DELETE", "/v1/gains/{name}/work", ROLE_OWNER, route_change_work, BODY_BYTES, 0},
    {"POST", "/v1/gains/{name}/work", ROLE_SAMPLER | ROLE_OWNER | ROUTE_ANY_RATE, route_push_work, BODY_JSON,
     SMALL_BODY},
    {"POST", "/v1/meters", SAMPLERS, route_meters, BODY_JSON, MEDIUM_BODY},
    {"GET", "/v1/whoami", READERS | ROLE_SAMPLER, route_whoami, BODY_BYTES, 0},
    {"POST", "/v1/tokens", ROLE_ADMIN, route_create_token, BODY_JSON, SMALL_BODY},
    {"GET", "/v1/tokens", ROLE_ADMIN, route_tokens, BODY_BYTES, 0},
    {"DELETE", "/v1/tokens/{id}", ROLE_ADMIN, route_revoke_token, BODY_BYTES, 0},
    {"GET", "/v1/owners", ROLE_ADMIN, route_owners, BODY_BYTES, 0},
    {"PUT", "/v1/owners/{owner}", ROLE_ADMIN, route_change_owner, BODY_JSON, MEDIUM_BODY},
    {"GET", "/v1/audit", ROLE_OWNER, route_audit, BODY_BYTES, 0},
    {"GET", "/v1/queue", ROLE_ADMIN, route_queue, BODY_BYTES, 0},
    {"POST", "/v1/queue/retry", ROLE_ADMIN, route_retry, BODY_BYTES, 0},
    {"GET", "/metrics", ROLE_VIEWER | ROLE_OWNER | ROUTE_FLEET | ROUTE_IN_OUTAGE, route_metrics, BODY_BYTES, 0},
    {"GET", "/v1/openapi.json", ROUTE_OPEN, route_openapi, BODY_BYTES, 0},
    {"GET", "/healthz", ROUTE_OPEN, route_health, BODY_BYTES, 0},
    {"GET", "/readyz", ROUTE_OPEN, route_ready, BODY_BYTES, 0},
    {"POST", "/v1/session", READERS, route_sign_in, BODY_BYTES, 0},
    {"DELETE", "/v1/session", READERS, route_sign_out, BODY_BYTES, 0},
    {"GET", "/", ROUTE_OPEN, route_page, BODY_BYTES, 0},
    {"GET", "/assets/{file}", ROUTE_OPEN, route_asset, BODY_BYTES, 0},
    {"GET", "/{page}", ROUTE_OPEN, route_page, BODY_BYTES, 0}, /* last, since it fits any single word */
};

const Route *routes_all(size_t *count)
{
    *count = G_N_ELEMENTS(routes);
    return routes;
}

/* The parts of path that the pattern leaves open, or NULL if it does not fit. */
static char **match(const char *pattern, const char *path)
{
    g_autoptr(GStrvBuilder) parameters = g_strv_builder_new();
    while (*pattern || *path) {
        size_t length = strcspn(path, "/");
        if (*pattern == '{' && length) {
            g_autofree char *part = g_strndup(path, length);
            g_strv_builder_add(parameters, part);
            pattern = strchr(pattern, '}') + 1;
            path += length;
        } else if (*pattern++ != *path++) {
            return NULL;
        }
    }
    return g_strv_builder_end(parameters);
}

const Route *routes_match(const char *method, const char *path, char ***parameters, GError **error)
{
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        *parameters = strcmp(route->method, wanted) == 0 ? match(route->pattern, path) : NULL;
        if (*parameters)
            return route;
    }
    /* `anneal pull --allow-missing` would take 404 for "no profile yet". But debuginfod's clients need it, to try
     * another way. */
    error_set(error, g_str_has_prefix(path, "/buildid/") ? ANNEAL_ERROR_NOT_FOUND : ANNEAL_ERROR_USAGE,
              "docs/http.md lists the routes; the server's own URL has no path", "there is no route %s %.200s", method,
              path);
    return NULL;
}
