/* Makes a fleet's batches out of recorded ones. Bodies with the counts are packed and compressed ahead of time, so that
 * sending a batch costs no more than adding its sender and its time. */
#pragma once

#include "base/json.h"

typedef struct Replay Replay;

/* path is a sampler's --output file. */
Replay *replay_open(const char *path, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

typedef struct {
    GBytes *start; /* of a zstd frame, which lacks its last block */
    uint64_t samples, stack_samples;
} Body;

/* One of the recorded batches, with each count raised by up to a half, at random, and then multiplied by factor.
 * build_ids is {a recorded build-id: the one to put in its place}. */
Body replay_body(Replay *replay, const json_t *build_ids, unsigned factor, uint64_t seed);

typedef struct {
    const char *host, *service, *zone;
    int64_t start_s, end_s;
} Sender;

/* The whole batch, under a new id. Any thread may call it. */
GBytes *replay_batch(const Body *body, const Sender *sender);
