/* Choosing what to roll up next, and entering the result. Any number of workers may try the same step: one succeeds. */
#pragma once

#include "storage/pieces.h"

/* Waiting pieces of one period, and the roll-up of that period which they join. */
typedef struct {
    Tier tier;      /* of the roll-up */
    GArray *pieces; /* Piece: the sources, and the roll-up as it is so far, if there is one; empty if nothing is due */
} RollUp;

void roll_up_clear(RollUp *step);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RollUp, roll_up_clear)

bool roll_ups_newest_piece(Db *db, int64_t *id, GError **error);

/* The oldest step into that tier that is due for a piece up to last_id. subject is the job's: a service's stream, or a
 * shard of the hosts. */
bool roll_ups_next(Db *db, const char *subject, Tier tier, int64_t last_id, RollUp *step, GError **error);

/* Makes blob, which holds the sum of the step's pieces, the roll-up. If any of them has changed since the step was
 * chosen, does nothing and clears *is_entered. New minutes ask for refreshes after that delay. */
bool roll_ups_enter(Db *db, const RollUp *step, const char *blob, int64_t bytes, unsigned refresh_delay_s,
                    bool *is_entered, GError **error);

/* Asks for a job for each service and shard that has roll-ups due above its minutes. */
bool roll_ups_enqueue_due(Db *db, GError **error);
