/* Any JIT that writes a perf map or a jitdump. */
#pragma once

#include "sampler/runtimes/runtime.h"

extern const Runtime jit_runtime;
