#include "api/openapi.h"

#include <string.h>

#include "api/routes.h"

static const char *const parts[] = {
#include "openapi.inc"
};

/* Takes fresh, which becomes the member if there is none. */
static json_t *ensure(json_t *object, const char *key, json_t *fresh)
{
    if (json_object_get(object, key))
        json_decref(fresh);
    else
        json_object_set_new(object, key, fresh);
    return json_object_get(object, key);
}

static void add_path_parameters(json_t *operation, const char *pattern)
{
    for (const char *open = strchr(pattern, '{'); open; open = strchr(open + 1, '{'))
        json_array_append_new(ensure(operation, "parameters", json_array()),
                              json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", open + 1, strcspn(open + 1, "}"), "in",
                                        "path", "required", true, "schema", "type", "string"));
}

static void add_access(json_t *operation, unsigned allowed)
{
    if (allowed == ROUTE_OPEN) {
        json_object_set_new(operation, "security", json_array());
        return;
    }
    json_t *roles = json_array();
    for (unsigned role = ROLE_SAMPLER; role <= ROLE_ADMIN; role <<= 1)
        if (role & (allowed | ROLE_ADMIN))
            json_array_append_new(roles, json_string(role_name(role)));
    json_object_set_new(operation, "x-roles", roles);
    json_object_set_new(operation, "x-fleet", json_boolean(allowed & ROUTE_FLEET));
}

static void add_route(json_t *paths, const Route *route)
{
    g_autofree char *method = g_ascii_strdown(route->method, -1);
    json_t *operation = ensure(ensure(paths, route->pattern, json_object()), method, json_object());
    add_path_parameters(operation, route->pattern);
    add_access(operation, route->roles);
    json_object_set_new(operation, "x-max-body-bytes", json_integer((json_int_t)route->max_bytes));
    json_object_set_new(ensure(operation, "responses", json_object()), "default",
                        json_pack("{s:s}", "$ref", "#/components/responses/Error"));
}

json_t *openapi_describe(GError **error)
{
    g_autoptr(json_t) description = json_pack("{s:s, s:{s:s}}", "openapi", "3.0.3", "info", "version", ANNEAL_VERSION);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        json_error_t problem;
        g_autoptr(json_t) part = json_loads(parts[i], JSON_REJECT_DUPLICATES, &problem);
        if (!part) {
            error_set(error, ANNEAL_ERROR_FAILED, NULL, "file %zu of api/openapi, line %d: %s", i + 1, problem.line,
                      problem.text);
            return NULL;
        }
        json_object_update_recursive(description, part);
    }
    size_t count;
    const Route *routes = routes_all(&count);
    for (size_t i = 0; i < count; i++)
        add_route(json_object_get(description, "paths"), &routes[i]);
    return g_steal_pointer(&description);
}
