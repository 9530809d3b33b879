/* The threads that run jobs, keep their leases, and enter new batches in the accounts. */
#pragma once

#include "service/service.h"

bool workers_start(Service *service, GError **error);
/* Lets running jobs end. Call it after service_begin_stop. */
void workers_stop(Service *service);
/* Has idle workers look for jobs now, and not at their next second. */
void workers_wake(Service *service);
