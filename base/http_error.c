#include "base/http_error.h"

#include <string.h>

#include "base/json.h"

/* The names are part of the HTTP interface. */
static const struct {
    const char *name;
    unsigned status;
} codes[] = {
    [ANNEAL_ERROR_FAILED] = {"internal", 500},     [ANNEAL_ERROR_USAGE] = {"bad_request", 400},
    [ANNEAL_ERROR_INVALID] = {"invalid", 422},     [ANNEAL_ERROR_TOO_LARGE] = {"too_large", 413},
    [ANNEAL_ERROR_NOT_FOUND] = {"not_found", 404}, [ANNEAL_ERROR_DENIED] = {"denied", 403},
    [ANNEAL_ERROR_CONFLICT] = {"conflict", 409},   [ANNEAL_ERROR_UNAVAILABLE] = {"unavailable", 503},
    [ANNEAL_ERROR_BUSY] = {"busy", 429},
};

static AnnealErrorCode code_of(const GError *error)
{
    return error->domain == ANNEAL_ERROR ? (AnnealErrorCode)error->code : ANNEAL_ERROR_FAILED;
}

unsigned http_error_status(const GError *error)
{
    return codes[code_of(error)].status;
}

char *http_error_encode(const GError *error)
{
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    g_autofree char *remedy = error_remedy(error) ? g_utf8_make_valid(error_remedy(error), -1) : NULL;
    g_autoptr(json_t) body = json_pack("{s:{s:s, s:s, s:s?}}", "error", "code", codes[code_of(error)].name, "message",
                                       message, "remedy", remedy);
    return json_dumps(body, 0);
}

static bool is_worth_retrying(unsigned status)
{
    return status >= 500 || status == 408 || status == 429;
}

/* The reply came from something else, such as a proxy. */
static void decode_foreign(const char *server, unsigned status, GError **error)
{
    AnnealErrorCode code = ANNEAL_ERROR_FAILED;
    if (is_worth_retrying(status))
        code = ANNEAL_ERROR_UNAVAILABLE;
    else if (status == 401 || status == 403)
        code = ANNEAL_ERROR_DENIED;
    else if (status == 413)
        code = ANNEAL_ERROR_TOO_LARGE;
    error_set(error, code, "check that ANNEAL_SERVER or --server names an Anneal server, and any proxy before it",
              "%s answered with HTTP status %u", server, status);
}

void http_error_decode(const char *server, unsigned status, GBytes *body, GError **error)
{
    g_autoptr(json_t) reply = json_loadb(g_bytes_get_data(body, NULL), g_bytes_get_size(body), 0, NULL);
    const char *name, *message;
    json_t *remedy = NULL;
    if (json_unpack(reply, "{s:{s:s, s:s, s?o}}", "error", "code", &name, "message", &message, "remedy", &remedy)) {
        decode_foreign(server, status, error);
        return;
    }
    AnnealErrorCode code = ANNEAL_ERROR_FAILED;
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (strcmp(name, codes[i].name) == 0)
            code = (AnnealErrorCode)i;
    error_set(error, is_worth_retrying(status) ? ANNEAL_ERROR_UNAVAILABLE : code, json_string_value(remedy), "%s",
              message);
}
