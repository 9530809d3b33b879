/* Go 1.18 and later. Its frames are native ones, named on the server; this finds where its runtime switches stacks. */
#pragma once

#include "sampler/runtimes/runtime.h"

extern const Runtime go_runtime;
