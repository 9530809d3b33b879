#include "sampler/runtimes/name_cache.h"

#include <string.h>

enum { PLACE_BITS = 13, MAX_KEPT_BYTES = 1024 };

typedef struct {
    FrameKey key;
    size_t size;
    char text[]; /* each name ends with a NUL */
} Kept;

struct NameCache {
    Kept *places[1 << PLACE_BITS];
};

NameCache *name_cache_new(void)
{
    return g_new0(NameCache, 1);
}

void name_cache_free(NameCache *cache)
{
    for (size_t i = 0; cache && i < G_N_ELEMENTS(cache->places); i++)
        g_free(cache->places[i]);
    g_free(cache);
}

static size_t place_of(const FrameKey *key)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    return ((key->words[0] * odd + key->words[1]) * odd + key->process) * odd >> (64 - PLACE_BITS);
}

bool name_cache_recall(const NameCache *cache, const FrameKey *key, FrameNames *names)
{
    const Kept *kept = cache->places[place_of(key)];
    if (!kept || memcmp(&kept->key, key, sizeof *key) != 0)
        return false;
    for (size_t at = 0; at < kept->size; at += strlen(kept->text + at) + 1)
        frame_names_repeat(names, kept->text + at);
    return true;
}

void name_cache_keep(NameCache *cache, const FrameKey *key, const FrameNames *names, size_t text_length)
{
    size_t size = names->text->len - text_length;
    if (size > MAX_KEPT_BYTES || frame_names_are_full(names)) /* some may have been left out */
        return;
    Kept **place = &cache->places[place_of(key)];
    *place = g_realloc(*place, sizeof(Kept) + size);
    **place = (Kept){*key, size};
    memcpy((*place)->text, names->text->str + text_length, size);
}
