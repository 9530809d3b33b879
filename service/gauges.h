/* The metrics that are looked up rather than counted. */
#pragma once

#include "service/service.h"

/* Before a scrape. A figure that cannot be had keeps its last value. */
void gauges_update(Service *service);
