/* Java on HotSpot. The kernel half records where each frame's code is, and names are then read from the JVM. */
#pragma once

#include "sampler/runtimes/runtime.h"

extern const Runtime hotspot_runtime;
