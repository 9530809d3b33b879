/* The jobs that add up pieces into coarser ones (storage/pieces.h). Each works for a moment and, if more is due, asks
 * to be run again, so that no service or shard holds up the others. */
#pragma once

#include "service/service.h"

/* How long a new batch waits for others to share its roll-up. */
unsigned roll_up_delay_s(const Service *service);

bool roll_up_service(Service *service, const char *stream, GError **error);
bool roll_up_hosts(Service *service, const char *shard, GError **error);
