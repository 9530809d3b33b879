#include "service/index_cache.h"

/* Far below the kernel's limit on mappings. */
enum { MAX_ENTRIES = 16384, PAGE_BYTES = 4096, LOADING_LOCKS = 64 };

typedef struct {
    HeldIndex held; /* first, so that either pointer is the other */
    char *key;
    GList place;
} Entry;

struct IndexCache {
    GMutex lock;
    GHashTable *entries; /* by key */
    GQueue by_use;       /* newest first */
    int64_t bytes, budget;
    GMutex loading[LOADING_LOCKS]; /* so that a crowd fetches an index once, and holds up no other */
};

static void entry_clear(void *data)
{
    Entry *entry = data;
    sym_index_free(entry->held.index);
    g_free(entry->key);
}

void held_index_release(HeldIndex *held)
{
    if (held)
        g_atomic_rc_box_release_full(held, entry_clear);
}

static int64_t entry_bytes(const Entry *entry)
{
    return (int64_t)sym_index_size(entry->held.index) + PAGE_BYTES;
}

IndexCache *index_cache_new(int64_t budget_bytes)
{
    IndexCache *cache = g_new0(IndexCache, 1);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)held_index_release);
    cache->budget = budget_bytes;
    return cache;
}

void index_cache_free(IndexCache *cache)
{
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

/* Adds index, which it takes, unless the key is there already. With neither, returns NULL. */
static HeldIndex *hold(IndexCache *cache, const char *key, SymIndex *index)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    Entry *entry = g_hash_table_lookup(cache->entries, key);
    if (entry) {
        g_queue_unlink(&cache->by_use, &entry->place);
        sym_index_free(index);
    } else if (index) {
        entry = g_atomic_rc_box_new0(Entry);
        *entry = (Entry){{index}, g_strdup(key), {.data = entry}};
        g_hash_table_insert(cache->entries, entry->key, entry);
        cache->bytes += entry_bytes(entry);
    } else {
        return NULL;
    }
    g_queue_push_head_link(&cache->by_use, &entry->place);
    HeldIndex *held = (HeldIndex *)g_atomic_rc_box_acquire(entry);

    while (cache->by_use.length && (cache->bytes > cache->budget || cache->by_use.length > MAX_ENTRIES)) {
        const Entry *oldest = g_queue_pop_tail_link(&cache->by_use)->data;
        cache->bytes -= entry_bytes(oldest);
        g_hash_table_remove(cache->entries, oldest->key);
    }
    return held;
}

HeldIndex *index_cache_open(IndexCache *cache, Blobs *blobs, const char *key, GError **error)
{
    HeldIndex *held = hold(cache, key, NULL);
    if (held)
        return held;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->loading[g_str_hash(key) % LOADING_LOCKS]);
    held = hold(cache, key, NULL);
    if (held)
        return held;
    g_autoptr(GBytes) bytes = blobs_map(blobs, key, error);
    SymIndex *index = bytes ? sym_index_from_bytes(bytes, error) : NULL;
    return index ? hold(cache, key, index) : NULL;
}
