/* Figures of the whole host over each window. One that this host cannot give is left out. */
#pragma once

#include "wire/batch.h"

typedef struct Telemetry Telemetry;

Telemetry *telemetry_new(void);
void telemetry_free(Telemetry *telemetry);
/* Adds the readings since the last call, and the CPU's model. */
void telemetry_take(Telemetry *telemetry, Batch *batch);

/* Empty if it is unknown. */
char *telemetry_cpu_model(void);
