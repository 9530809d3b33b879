#include "service/hosts/appetites.h"

#include "service/draft.h"
#include "storage/hosts.h"
#include "wire/heartbeat.h"

enum {
    LIFE_US = 30 * G_USEC_PER_SEC,
    MAX_KEPT_SERVICES = 50000,
    MAX_LISTED_BUILDS = 1000,
    /* A profile is saturated when a day brings this many times the samples that it needs. */
    SATURATED_READINESS = 4,
};

struct Appetites {
    GMutex lock;        /* also held while the database is asked, so that a crowd asks once */
    json_t *by_service; /* as hosts_registered_builds gives it */
    int64_t cleared_at_us;
};

Appetites *appetites_new(void)
{
    return g_memdup2(&(Appetites){.by_service = json_object()}, sizeof(Appetites));
}

void appetites_free(Appetites *appetites)
{
    json_decref(appetites->by_service);
    g_free(appetites);
}

static double readiness_of(const json_t *build, const char *period)
{
    double samples = json_double(build, period);
    return draft_readiness((int64_t)samples, (int64_t)(samples * json_double(build, "traced_share")));
}

static double appetite_for(const json_t *build)
{
    if (readiness_of(build, "last_week") < 1)
        return APPETITE_MOST;
    double readiness = readiness_of(build, "last_day");
    return readiness <= SATURATED_READINESS ? 1 : MAX(SATURATED_READINESS / readiness, APPETITE_LEAST);
}

static bool load_missing(Appetites *appetites, Db *db, const json_t *services, GError **error)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us - appetites->cleared_at_us > LIFE_US || json_object_size(appetites->by_service) > MAX_KEPT_SERVICES) {
        json_object_clear(appetites->by_service);
        appetites->cleared_at_us = now_us;
    }
    g_autoptr(json_t) missing = json_array();
    JSON_FOR_EACH (name, services)
        if (!json_object_get(appetites->by_service, json_string_value(name)))
            json_array_append(missing, name);
    return !json_array_size(missing) ||
           json_object_update_new(appetites->by_service, hosts_registered_builds(db, missing, error)) == 0;
}

json_t *appetites_of_services(Appetites *appetites, Db *db, const json_t *services, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&appetites->lock);
    if (!load_missing(appetites, db, services, error))
        return NULL;
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *branches = json_array();
    JSON_FOR_EACH (name, services) {
        JSON_FOR_EACH (build, json_object_get(appetites->by_service, json_string_value(name))) {
            const char *id = json_text(build, "build_id");
            double appetite = appetite_for(build);
            if (appetite != 1 && json_array_size(branches) < MAX_LISTED_BUILDS && g_hash_table_add(listed, (char *)id))
                json_array_append_new(branches, json_pack("{s:s, s:f}", "build_id", id, "appetite", appetite));
        }
    }
    return branches;
}
