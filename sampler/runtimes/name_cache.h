/* The names lately given to runtime frames. Most of a new stack's frames are those of earlier ones. */
#pragma once

#include "sampler/runtimes/names.h"

typedef struct {
    uint64_t process, words[2];
} FrameKey;

typedef struct NameCache NameCache;

NameCache *name_cache_new(void);
void name_cache_free(NameCache *cache);

/* Adds the frame's names, if they are kept. */
bool name_cache_recall(const NameCache *cache, const FrameKey *key, FrameNames *names);
/* Keeps the names that were added since their text had that length, perhaps in place of another frame's. */
void name_cache_keep(NameCache *cache, const FrameKey *key, const FrameNames *names, size_t text_length);
