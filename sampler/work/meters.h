/* A thread that measures CPU time and work for `anneal gains`. It asks the server which of the running programs are
 * wanted, and puts nothing in the kernel until one is. wire/meters.h has the exchange. */
#pragma once

#include "sampler/settings.h"

typedef struct Meters Meters;

/* Borrows settings. NULL if they leave nothing to do. */
Meters *meters_start(const Settings *settings);
/* Sends the last readings. */
void meters_free(Meters *meters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Meters, meters_free)
