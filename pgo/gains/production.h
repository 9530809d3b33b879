/* Compares two builds by what a unit of work cost them in production. docs/gains.md explains the method. */
#pragma once

#include "pgo/gains/contrast.h"

enum { PRODUCTION_MIN_HOSTS = 3, PRODUCTION_MIN_DAYS = 3, PRODUCTION_MAX_DAYS = 14 };

/* One build on one host in one period. */
typedef struct {
    Arm arm;
    uint32_t host;
    uint32_t kind;       /* of machine and of work: only observations of one kind are compared */
    int64_t period;      /* when it begins; periods of one length and start are the same period */
    double since, until; /* the part of it that was observed, as Unix times */
    double cost;         /* CPU seconds for a unit of work; above 0 */
    guint origin;        /* the caller's own */
    double weight;       /* set by production_compare: its part in its arm's mean, or 0 if it was not used */
} Observation;

typedef enum { DESIGN_NONE, DESIGN_SIDE_BY_SIDE, DESIGN_IN_TURN } Design;

typedef struct {
    Estimate estimate;
    Design design; /* DESIGN_NONE if no kind has observations of both builds */
    unsigned hosts[ARMS];
} ProductionGain;

/* Reorders a GArray of Observation. */
ProductionGain production_compare(GArray *observations);
