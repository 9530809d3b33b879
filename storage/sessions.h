/* Browsers' sessions, each stored as the SHA-256 of its secret. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

/* Also removes those that have expired, and a token's oldest beyond a thousand. */
bool sessions_add(Db *db, const char *secret, int token_id, int64_t lifetime_s, GError **error);
/* Sets *token_id to 0 if there is no such session, or it has expired. */
bool sessions_find(Db *db, const char *secret, int64_t *token_id, GError **error);
bool sessions_remove(Db *db, const char *secret, GError **error);
