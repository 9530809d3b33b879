/* Answers from the database, reused for at most a second. That is how long another server's change can go unseen. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Recent Recent;

Recent *recent_new(void);
void recent_free(Recent *recent);

/* Ties a miss to the put that follows it, so that an answer found before a clear is not kept after it. */
typedef uint64_t RecentTicket;

/* Values are copied, and hold no pointers. */
bool recent_get(Recent *recent, const char *key, void *value, size_t size, RecentTicket *ticket);
void recent_put(Recent *recent, const char *key, const void *value, size_t size, RecentTicket ticket);
void recent_clear(Recent *recent);
