/* The sampler of a whole host: its own baseline or none, the server's jobs, and the CPU budget over both. */
#pragma once

#include "sampler/settings.h"

/* Runs until the descriptor signals is readable. */
bool agent_run(const Settings *settings, int signals, GError **error);
