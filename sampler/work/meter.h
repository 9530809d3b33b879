/* Measures one build's CPU time and work on this host, as one item of the server's meters says. */
#pragma once

#include "base/json.h"
#include "sampler/work/usage.h"

typedef struct Meter Meter;

/* Borrows settings, and the place of a keeper that meters share. That stays NULL until one of them needs it. */
Meter *meter_new(const Settings *settings, json_t *order, UsageKeeper **keeper);
void meter_free(Meter *meter);

const json_t *meter_order(const Meter *meter);
/* Takes up those of the programs that are its build's, and lets go of the files that are no longer among them. */
void meter_follow(Meter *meter, const Programs *programs);
/* A reading for the time since the last call, or a problem; NULL if there is nothing to tell. */
json_t *meter_read(Meter *meter);
