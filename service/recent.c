#include "service/recent.h"

#include <string.h>

enum { LIFE_US = 1000000, SHARED_LIFE_US = 100000, LASTING_LIFE_US = 600 * G_USEC_PER_SEC };

struct Recent {
    bool is_shared;
    int64_t life_us;
    GMutex lock;
    GHashTable *values;
    int64_t cleared_at; /* monotonic microseconds */
    RecentTicket clears;
};

Recent *recent_new(bool is_shared)
{
    Recent *recent = g_new0(Recent, 1);
    recent->is_shared = is_shared;
    recent->life_us = is_shared ? SHARED_LIFE_US : LIFE_US;
    recent->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return recent;
}

Recent *recent_new_lasting(void)
{
    Recent *recent = recent_new(false);
    recent->life_us = LASTING_LIFE_US;
    return recent;
}

void recent_free(Recent *recent)
{
    g_hash_table_unref(recent->values);
    g_free(recent);
}

static void clear_locked(Recent *recent)
{
    g_hash_table_remove_all(recent->values);
    recent->cleared_at = g_get_monotonic_time();
    recent->clears++;
}

bool recent_get(Recent *recent, const char *key, void *value, size_t size, RecentTicket *ticket)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent->lock);
    if (g_get_monotonic_time() - recent->cleared_at >= recent->life_us)
        clear_locked(recent);
    *ticket = recent->clears;
    const void *found = g_hash_table_lookup(recent->values, key);
    if (found)
        memcpy(value, found, size);
    return found != NULL;
}

void recent_put(Recent *recent, const char *key, const void *value, size_t size, RecentTicket ticket)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent->lock);
    if (ticket == recent->clears)
        g_hash_table_insert(recent->values, g_strdup(key), g_memdup2(value, size));
}

void recent_clear_own(Recent *recent)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recent->lock);
    clear_locked(recent);
}

/* An answer is read after its cache was last cleared, so one from before now lives for less than this. */
void recent_clear(Recent *recent)
{
    recent_clear_own(recent);
    if (recent->is_shared)
        g_usleep(SHARED_LIFE_US);
}
