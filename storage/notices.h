/* What samplers say of the runtimes that they cannot follow. Each is kept for a day after it was last said. */
#pragma once

#include "storage/db.h"

/* texts is a JSON array. */
bool notices_add(Db *db, const char *host, const json_t *texts, GError **error);
/* [{text, hosts, host, last_at}], the most widespread first. host is one of them. */
json_t *notices_list(Db *db, GError **error);
bool notices_expire(Db *db, GError **error);
