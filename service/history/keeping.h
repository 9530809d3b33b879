/* How long each tier of history is kept: by its age, and within the disk budget. */
#pragma once

#include "storage/retention.h"

typedef struct {
    int64_t seconds[TIERS]; /* host-days are kept as long as days */
    int64_t budget_bytes;   /* 0 for the default */
} Keeping;

/* Moves the horizons to where they should be. Ages count back from the newest sample, so that neither a pause in
 * sampling nor a clock that jumps ahead deletes anything.
 *
 * Past four fifths of the budget, detail goes before history does: all batches, then minutes, host-hours, hours and at
 * last whole days, each from its oldest. The newest day always stays. */
void keeping_plan(const Keeping *keeping, const Inventory *inventory, Horizons *horizons);
