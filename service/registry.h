/* What owners do with their names: registering builds, taking data out, and pinning versions.
 * Requests and replies are the JSON of docs/http.md. */
#pragma once

#include "service/service.h"
#include "storage/versions.h"

/* Fails with ANNEAL_ERROR_NOT_FOUND, and suggests a similar name, if the caller has none such. */
bool registry_find_name(Service *service, const Caller *caller, const char *text, Name *name, GError **error);
/* Makes the name the caller's if it is nobody's. */
bool registry_claim_name(Service *service, const Caller *caller, const char *text, Name *name, GError **error);
bool registry_find_version(Service *service, const Name *name, const char *digest, VersionFile *file, GError **error);
/* For a name, or an owner's. */
bool registry_check_name(const char *text, GError **error);
/* Reads a request as json_unpack does, refusing members that it does not name. */
bool registry_unpack(const json_t *request, GError **error, const char *format, ...);
/* For short free text, such as a release; NULL passes. */
bool registry_check_label(const char *what, const char *text, GError **error);

json_t *registry_register(Service *service, const Caller *caller, const char *name, const char *build_id,
                          const json_t *request, GError **error);
/* A NULL build_id means every build. */
json_t *registry_unregister(Service *service, const Caller *caller, const Name *name, const char *build_id,
                            GError **error);

json_t *registry_exclude(Service *service, const Caller *caller, const Name *name, const json_t *request,
                         GError **error);
json_t *registry_undo_exclusion(Service *service, const Caller *caller, const Name *name, const char *id,
                                GError **error);

json_t *registry_pin(Service *service, const Caller *caller, const Name *name, const json_t *request, GError **error);
json_t *registry_unpin(Service *service, const Caller *caller, const Name *name, GError **error);
