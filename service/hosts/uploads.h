/* Binaries that samplers upload when the server has no symbols for them. Any process on any host can claim any
 * build-id, so these files name the frames of stacks when there is nothing better, and are used for nothing else. */
#pragma once

#include "service/index_cache.h"
#include "service/upload.h"

#define HOST_BINARY_MAX_BYTES (INT64_C(2) << 30)

/* offered is an array of build-ids. Returns an array of those that this sampler is to upload. */
json_t *host_uploads_ask(Service *service, const char *sampler, const json_t *offered, GError **error);

/* *stored is false if the build had arrived already. build_id is users' text. */
bool host_uploads_receive(Service *service, const char *build_id, Upload *upload, bool *stored, GError **error);

/* What hosts and private upstreams gave for a build; *held is NULL if there is none, or the scope may not use it. */
bool host_uploads_open(Service *service, const char *build_id, int scope, HeldIndex **held, GError **error);
