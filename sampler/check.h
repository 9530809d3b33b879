/* `anneal-sampler check`: what this host supports, found by trying it, and how to get the rest. */
#pragma once

#include "sampler/settings.h"

/* Prints the findings. Returns the exit status: 1 if the host cannot be sampled at all. */
int check_host(const Settings *settings);
