#include "support/check.h"

#include <string.h>

void check_ok(bool ok, GError **error)
{
    if (!ok || *error)
        fail_msg("%s", *error ? (*error)->message : "failed without setting an error");
}

void check_fails(bool ok, GError **error, AnnealErrorCode code, const char *text)
{
    if (ok || !g_error_matches(*error, ANNEAL_ERROR, (int)code) || !strstr((*error)->message, text))
        fail_msg("expected error %d with '%s', got: %s", code, text, *error ? (*error)->message : "none");
    g_clear_error(error);
}
