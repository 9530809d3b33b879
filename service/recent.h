/* Answers from the database, reused for a moment. Whoever changes one calls recent_clear before reporting success, and
 * from then on no replica gives the old answer. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Recent Recent;

/* is_shared: other replicas may hold the same answers. */
Recent *recent_new(bool is_shared);
/* For answers whose keys hold all that they depend on. They are dropped only to free their memory. */
Recent *recent_new_lasting(void);
void recent_free(Recent *recent);

/* Ties a miss to the put that follows it, so that an answer found before a clear is not kept after it. */
typedef uint64_t RecentTicket;

/* Values are copied, and hold no pointers. */
bool recent_get(Recent *recent, const char *key, void *value, size_t size, RecentTicket *ticket);
void recent_put(Recent *recent, const char *key, const void *value, size_t size, RecentTicket ticket);
/* If shared, also waits until the other replicas have dropped theirs. */
void recent_clear(Recent *recent);
/* Without that wait, for a change that nobody is told of. */
void recent_clear_own(Recent *recent);
