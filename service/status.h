/* Reports for people, as the JSON of docs/http.md. */
#pragma once

#include "service/service.h"
#include "storage/names.h"

json_t *status_overview(Service *service, const Caller *caller, GError **error);
json_t *status_of_name(Service *service, const Name *name, GError **error);
/* Whether a build can give a profile, and what would make it better. */
json_t *status_of_build(Service *service, const char *build_id, int owner, GError **error);

json_t *status_versions(Service *service, const Name *name, GError **error);
/* What changed from one version to another. */
json_t *status_changes(Service *service, const Name *name, const char *from, const char *to, GError **error);
