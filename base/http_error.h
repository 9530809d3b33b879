/* Errors as they travel over HTTP: a status, and {"error": {"code", "message", "remedy"}}. */
#pragma once

#include "base/error.h"

unsigned http_error_status(const GError *error);
/* The JSON body for an error. */
char *http_error_encode(const GError *error);
/* Sets *error from a reply that is no success. The body may be anything, such as a proxy's page. */
void http_error_decode(const char *server, unsigned status, GBytes *body, GError **error);
