/* What is known of batches without opening them. */
#pragma once

#include <stdint.h>

#include "storage/db.h"

enum { BATCH_ID_TEXT = 33, SECONDS_PER_HOUR = 3600 };

/* summary has the columns of the tables batches and arrivals. *blob becomes the key under which the batch with this
 * id is stored, which is an earlier one's if *is_new is false. */
bool batches_add(Db *db, const json_t *summary, bool *is_new, char **blob, GError **error);

/* Enters every batch added so far in the totals and slices, and asks for refreshes after that delay. */
bool batches_account(Db *db, unsigned refresh_delay_s, bool *found_any, GError **error);

typedef struct {
    int64_t hour, samples;
    int64_t last_slice; /* rises with every batch that is added to the hour */
    char last_batch[BATCH_ID_TEXT];
} BuildHour;

/* A GArray of BuildHour, from first to last inclusive, oldest first. */
GArray *batches_build_hours(Db *db, const char *build_id, int64_t first, int64_t last, GError **error);

/* Whether an earlier state of an hour is in this database's past, as it need not be after a restore. */
bool batches_hour_existed(Db *db, const char *build_id, const BuildHour *state, bool *existed, GError **error);

typedef struct {
    char *blob;
    int64_t samples;
} Slice;

/* A GArray of Slice: those of the hour, after that slice, whose batches pass the filter (see service/filter.h). */
GArray *batches_slices(Db *db, const char *build_id, const BuildHour *hour, int64_t after_slice, const char *filter,
                       GError **error);
