/* Sends heartbeats from a thread of its own, one at a time, so that a slow server never holds up sampling. */
#pragma once

#include "sampler/settings.h"

typedef struct Heartbeat Heartbeat;

/* Borrows settings. The first is due at once. */
Heartbeat *heartbeat_new(const Settings *settings, GError **error);
void heartbeat_free(Heartbeat *heartbeat);

/* Milliseconds until the next is due: 0 if it is, and -1 while one is on its way. News makes it due at once,
 * unless the server has asked for a pause. */
int heartbeat_due_in_ms(const Heartbeat *heartbeat, bool has_news);
/* Takes the members of the request that change, and adds those that describe the host. */
void heartbeat_send(Heartbeat *heartbeat, json_t *request);
/* Readable once the one on its way has ended. */
int heartbeat_fd(const Heartbeat *heartbeat);
/* To be called when that is so. Returns the reply, or NULL if there was none. *is_back is whether the server had been
 * silent until this one. */
json_t *heartbeat_receive(Heartbeat *heartbeat, bool *is_back);
