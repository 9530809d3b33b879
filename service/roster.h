/* Every live token, in memory. However many requests come, and whatever tokens they bring, at most one at a time asks
 * the database whether anything has changed. */
#pragma once

#include "storage/tokens.h"

/* How long a check holds, and so how long a change through another replica can go unseen. */
enum { ROSTER_TRUST_US = G_USEC_PER_SEC };

typedef struct Roster Roster;

Roster *roster_new(void);
void roster_free(Roster *roster);

/* By its token's hash or, if that is NULL, its id. Sets caller->role to 0 if there is no such live token. */
bool roster_find(Roster *roster, Db *db, const char *hash, int token_id, Caller *caller, GError **error);
/* The same as of the last check, however old that is. */
void roster_recall(Roster *roster, const char *hash, Caller *caller);
/* After a change: the next find checks first. */
void roster_distrust(Roster *roster);
