/* Fetching stacks into a file, for `anneal stacks` and `anneal profile`. */
#pragma once

#include "base/http_client.h"

/* Takes path, which is /v1/stacks with a query. output is NULL or "-" for stdout. With no format, its name decides. */
bool stacks_output(HttpClient *client, GString *path, const char *format, const char *output, GError **error);
