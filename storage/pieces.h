/* The history of samples. A piece is one blob: a batch as it arrived, or a roll-up that adds up a period's pieces.
 * Every batch is rolled up along two chains:
 *
 *     batches -> minutes -> hours -> days     of a whole service
 *     batches -> host-hours -> host-days      of one series: a service on one host, with its labels and jobs
 *
 * A piece names its parent in the transaction that adds it to that parent. So within one snapshot there is always a
 * set of pieces that holds each batch exactly once, however far the roll-ups have come. */
#pragma once

#include "storage/batches.h"

/* In the order of the database's type. */
typedef enum { TIER_BATCHES, TIER_MINUTES, TIER_HOURS, TIER_DAYS, TIER_HOST_HOURS, TIER_HOST_DAYS, TIERS } Tier;

const char *tier_name(Tier tier);

/* For each tier, the Unix time before which it is no longer read. Each is a whole period of the tiers above it. */
typedef struct {
    int64_t kept_since[TIERS];
} Horizons;

bool horizons_read(Db *db, Horizons *horizons, GError **error);
/* The length in seconds of the finest periods that are kept at that time. */
int64_t horizons_resolution(const Horizons *horizons, bool by_host, int64_t time);

typedef struct {
    int64_t id, at, bytes;
    int64_t digest; /* the exclusive or of those of the batches that it holds */
    Tier tier;
    char *blob;
    char *builds;       /* JSON: {build-id: samples} */
    bool is_waiting;    /* it is in no roll-up of its whole service yet */
    bool has_part;      /* it holds what was asked for */
    bool is_subtracted; /* it is a part of the other pieces that is not wanted */
    char *group;        /* its value for the key to group by, or NULL */
} Piece;

typedef struct {
    const char *build_id, *event; /* one of the two */
    /* Any of service, host, labels, job, since and until, and "except", a list of {"host"}. */
    const json_t *filter;
    const char *group_key; /* service, host or a label; or NULL */
} PieceQuery;

enum { PIECES_MAX_FOUND = 500000 };

/* Whether the answer comes from the pieces of single hosts. */
bool pieces_are_by_host(const PieceQuery *query);

/* A GArray of Piece, by hour and then by id, that holds each selected batch once. By host, it also has those that lack
 * the part, so that the digests add up to the same however the batches have been rolled up. */
GArray *pieces_find(Db *db, const PieceQuery *query, GError **error);

/* Whether the piece still has that blob. */
bool pieces_is_current(Db *db, const Piece *piece, bool *is_current, GError **error);

/* A GArray of Piece: those that a roll-up was made of, as far as they are still kept. */
GArray *pieces_children(Db *db, const Piece *piece, GError **error);
/* Gives a piece another blob of the same content, unless it has changed meanwhile. */
bool pieces_replace_blob(Db *db, const Piece *piece, const char *blob, int64_t bytes, GError **error);
