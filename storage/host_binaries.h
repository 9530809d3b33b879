/* Which sampler has been asked for which binary. The files themselves are debug sets of OWNER_HOSTS. */
#pragma once

#include <stdint.h>

#include "storage/tokens.h"

/* offered is an array of build-ids. Returns those that no host had offered before, and that have no debug info. */
char **host_binaries_note(Db *db, const json_t *offered, GError **error);

/* Returns an array of those that this sampler is to upload: a few that nobody else is being asked for, and none once
 * the hosts' files have filled the budget. */
json_t *host_binaries_ask(Db *db, const json_t *offered, const char *sampler, int64_t budget_bytes, GError **error);

bool host_binaries_was_asked(Db *db, const char *build_id, bool *was_asked, GError **error);

/* Forgets the binaries that no host has run for that long. Returns their folders of blobs. */
char **host_binaries_expire(Db *db, int64_t seconds, GError **error);
