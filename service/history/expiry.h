/* The job that keeps history within its retention and its disk budget. */
#pragma once

#include "service/service.h"

enum { EXPIRY_PERIOD_S = 20 };

/* The configured one. By default, half of the data directory's file system, or a terabyte of a bucket. */
int64_t expiry_budget_bytes(const Service *service);

bool expiry_run(Service *service, const char *subject, GError **error);
