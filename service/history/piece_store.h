/* The blobs of pieces. */
#pragma once

#include "service/history/contents.h"
#include "service/service.h"
#include "storage/pieces.h"

#define PIECES_BATCH_FOLDER "batches"
#define PIECES_ROLL_UP_FOLDER "rollups"

/* Stores the blob of a piece that lies at that time, durably and under a new key, which it returns. */
char *piece_store_put(Service *service, Tier tier, int64_t at, GBytes *bytes, GError **error);

/* Adds what is wanted of a piece. A damaged roll-up is made again from its children if they are all still kept; what
 * is lost for good counts as unreadable. Fails with ANNEAL_ERROR_CONFLICT if the piece has gone since it was listed. */
bool piece_store_add(Service *service, Contents *contents, const Piece *piece, const Wanted *wanted, GError **error);

/* The blob of a roll-up that holds all of a GArray of Piece. */
GBytes *piece_store_sum(Service *service, const GArray *pieces, GError **error);
