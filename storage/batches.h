/* Entering batches in the database, and what is known of them without opening them. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

enum { SECONDS_PER_MINUTE = 60, SECONDS_PER_HOUR = 3600, HOURS_PER_DAY = 24, SECONDS_PER_DAY = 86400 };

typedef enum { BATCH_ADDED, BATCH_DUPLICATE, BATCH_TOO_OLD } BatchOutcome;

/* Durable when it returns. summary is what service/ingest.c makes; only an added batch refers to its blob. */
bool batches_add(Db *db, const char *blob, const json_t *summary, BatchOutcome *outcome, GError **error);

/* Makes pieces of every batch added so far, enters them in the totals, and asks for roll-ups after that delay. */
bool batches_account(Db *db, unsigned roll_up_delay_s, bool *found_any, GError **error);

typedef struct {
    int64_t hour, samples;
    int64_t digest; /* changes with every batch that is added to the hour */
} BuildHour;

/* A GArray of BuildHour, from first to last inclusive, oldest first. */
GArray *batches_build_hours(Db *db, const char *build_id, int64_t first, int64_t last, GError **error);

/* How many batches, up to most, have waited longer than that for their first roll-up. */
bool batches_overdue(Db *db, int64_t seconds, int64_t most, int64_t *count, GError **error);
