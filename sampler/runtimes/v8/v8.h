/* Node.js, started with no flags. */
#pragma once

#include "sampler/runtimes/runtime.h"

extern const Runtime v8_runtime;
