#include "service/roster.h"

struct Roster {
    GMutex checking; /* held while the database is asked; guards the next three */
    char *version;
    int64_t failed_at_us;
    GError *failure;

    GMutex lock;
    GHashTable *by_hash, *by_id; /* Caller; by_hash owns them */
    int64_t checked_at_us;       /* monotonic: when the last good check began */
};

Roster *roster_new(void)
{
    Roster *roster = g_new0(Roster, 1);
    roster->by_hash = g_hash_table_new(g_str_hash, g_str_equal);
    roster->by_id = g_hash_table_new(NULL, NULL);
    return roster;
}

void roster_free(Roster *roster)
{
    g_hash_table_unref(roster->by_hash);
    g_hash_table_unref(roster->by_id);
    g_clear_error(&roster->failure);
    g_free(roster->version);
    g_free(roster);
}

/* Returns when the answer was checked. */
static int64_t look_up(Roster *roster, const char *hash, int token_id, Caller *caller)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    const Caller *found = hash ? g_hash_table_lookup(roster->by_hash, hash)
                               : g_hash_table_lookup(roster->by_id, GINT_TO_POINTER(token_id));
    *caller = found ? *found : (Caller){0};
    return roster->checked_at_us;
}

static void set_checked_at(Roster *roster, int64_t time_us)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    roster->checked_at_us = time_us;
}

static bool load(Roster *roster, Db *db, GError **error)
{
    GHashTable *by_hash = tokens_load(db, error);
    if (!by_hash)
        return false;
    GHashTable *by_id = g_hash_table_new(NULL, NULL);
    GHashTableIter iter;
    void *caller;
    for (g_hash_table_iter_init(&iter, by_hash); g_hash_table_iter_next(&iter, NULL, &caller);)
        g_hash_table_insert(by_id, GINT_TO_POINTER(((Caller *)caller)->token_id), caller);

    g_autoptr(GHashTable) old_by_hash G_GNUC_UNUSED = roster->by_hash;
    g_autoptr(GHashTable) old_by_id G_GNUC_UNUSED = roster->by_id;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->lock);
    roster->by_hash = by_hash;
    roster->by_id = by_id;
    return true;
}

/* With checking held. Does nothing if a check that began, or a failure that ended, after asked_at_us has the answer. */
static bool check(Roster *roster, Db *db, int64_t asked_at_us)
{
    if (roster->checked_at_us > asked_at_us || roster->failed_at_us > asked_at_us)
        return roster->checked_at_us > asked_at_us;
    int64_t began_us = g_get_monotonic_time();
    g_clear_error(&roster->failure);
    g_autofree char *version = tokens_version(db, &roster->failure);
    if (!version || (g_strcmp0(version, roster->version) != 0 && !load(roster, db, &roster->failure))) {
        roster->failed_at_us = g_get_monotonic_time();
        return false;
    }
    g_free(roster->version);
    roster->version = g_steal_pointer(&version);
    roster->failed_at_us = 0;
    set_checked_at(roster, began_us);
    return true;
}

bool roster_find(Roster *roster, Db *db, const char *hash, int token_id, Caller *caller, GError **error)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t age_us = now_us - look_up(roster, hash, token_id, caller);
    /* An unknown token may be one that another replica has just made. */
    bool is_sure = caller->role && age_us < ROSTER_TRUST_US;
    /* Halfway, one request renews the check while the others go on. */
    if (!is_sure)
        g_mutex_lock(&roster->checking);
    else if (age_us < ROSTER_TRUST_US / 2 || !g_mutex_trylock(&roster->checking))
        return true;
    bool is_current = check(roster, db, now_us);
    if (is_current)
        look_up(roster, hash, token_id, caller);
    else
        g_propagate_error(error, g_error_copy(roster->failure));
    g_mutex_unlock(&roster->checking);
    return is_current;
}

void roster_recall(Roster *roster, const char *hash, Caller *caller)
{
    look_up(roster, hash, 0, caller);
}

void roster_distrust(Roster *roster)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roster->checking);
    set_checked_at(roster, 0);
}
