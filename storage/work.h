/* The work that builds did in production, and the CPU time that it took. migrations/005_gains.sql has the fields. */
#pragma once

#include "storage/names.h"

enum { WORK_LIFE_DAYS = 35 };

/* Replaces the name's source, unless that is the same; NULL settings remove it. */
bool work_set_source(Db *db, const Name *name, const char *unit, const json_t *settings, GError **error);
/* Its settings, with id, unit and problems; JSON's null if it has none. */
json_t *work_source(Db *db, const Name *name, GError **error);

/* For those of an array of build-ids whose name has a source:
 * [{id, build_id, owner, settings, is_resolved, address}], where the last two are of a function. */
json_t *work_sources_of_builds(Db *db, const json_t *build_ids, GError **error);
/* Give an address or a problem. */
bool work_note_function(Db *db, int64_t source, const char *build_id, uint64_t address, const char *problem,
                        GError **error);

/* readings is [{meter, build_id, began, ended, holds, problem}], with work_periods' figures; meter is a source's id.
 * The names that they belong to get a JOB_GAINS within delay_s. */
bool work_add_readings(Db *db, const char *host, const char *cpu_model, const json_t *readings, unsigned delay_s,
                       GError **error);

typedef struct {
    double total, at;
} CounterValue;

/* Stores a pushed value, unless a later one is there, and gives the one before it; its time is 0 if there was none. */
bool work_swap_counter(Db *transaction, int64_t source, const char *host, const char *instance, CounterValue value,
                       CounterValue *before, GError **error);

/* The strings last only for the visit. */
typedef struct {
    const char *host, *cpu_model, *unit;
    int64_t period;
    double since, until;
    double cost;          /* CPU seconds for a unit of work */
    double probing_share; /* of the CPU time */
    /* 0 where the host has no such counter. Misses are for a thousand instructions. */
    double ipc, icache_mpki, branch_mpki;
} WorkPeriod;

typedef void WorkVisitor(const WorkPeriod *period, void *data);
/* Visits the periods in which both CPU time and work are known, up to days before or after the time at which the first
 * of the two builds stopped. */
bool work_visit_periods(Db *db, const Name *name, const char *build_id, const char *other_id, unsigned days,
                        WorkVisitor *visit, void *data, GError **error);

/* Keeps the tables bounded. */
bool work_sweep(Db *db, GError **error);
