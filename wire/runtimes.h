/* The runtimes that a sampler's option or a job can switch. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define RUNTIME_CHOICES "python, go, java, node, perf-map, all or none"

/* Adds to *set a bit for that runtime, in the order above; or for all, or for none. Any letter case will do. */
bool runtime_set_add(uint32_t *set, const char *name, GError **error);
