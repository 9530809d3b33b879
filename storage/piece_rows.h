/* Reading pieces from a query; for the files of this folder only. */
#pragma once

#include "storage/pieces.h"
#include "storage/sql.h"

#define PIECE_COLUMNS "id, at, bytes, digest, tier, blob, parent IS NULL"
/* The remaining columns, for a piece that is wanted whole. */
#define WHOLE_PIECE_COLUMNS PIECE_COLUMNS ", builds, true, false, NULL"

Tier tier_parse(const char *name);

/* A GArray of Piece, from PIECE_COLUMNS followed by builds, has_part, is_subtracted and group. */
GArray *sql_query_pieces(Db *db, const char *sql, SqlArgs args, GError **error);
