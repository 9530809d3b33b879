/* Makes a fleet's batches out of recorded ones. It works on the protobuf message, which costs a fraction of what
 * encoding a Batch does. Any thread may call replay_batch. */
#pragma once

#include "base/json.h"

typedef struct Replay Replay;

/* path is a sampler's --output file. */
Replay *replay_open(const char *path, GError **error);
void replay_free(Replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Replay, replay_free)

typedef struct {
    const char *host, *service, *zone;
    const json_t *build_ids; /* {a recorded build-id: the one to send in its place} */
    int64_t start_s, end_s;
    unsigned factor; /* on all counts */
} Disguise;

typedef struct {
    uint64_t samples, stack_samples;
} Sent;

/* One of the recorded batches, under a new id and with each count raised by up to a half, at random. */
GBytes *replay_batch(Replay *replay, const Disguise *disguise, uint64_t seed, Sent *sent);
