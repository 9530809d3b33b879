#include <sodium.h>

#include "service/admin.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/garbage.h"
#include "storage/installation.h"

static bool open_storage(Service *service, GError **error)
{
    const ServiceConfig *config = &service->config;
    service->site = site_take(&(SitePlace){config->data_directory, config->database, config->blobs}, error);
    if (!service->site)
        return false;
    service->db = service->site->db;
    service->blobs = service->site->blobs;
    blobs_guard_removal(service->blobs, garbage_is_free, service->db);
    return db_migrate(service->db, error) && installation_join(service->db, service->blobs, error);
}

Service *service_start(const ServiceConfig *config, GError **error)
{
    g_autoptr(Service) service = g_new0(Service, 1);
    service->config = *config;
    service->admin_token_path = g_build_filename(config->data_directory, "admin.token", NULL);
    service->indexes = index_cache_new(config->index_memory);
    service->roster = roster_new();
    service->appetites = appetites_new();
    service->pulls_by_state = recent_new_lasting();
    service->pulls = recent_new(config->database != NULL);
    service->probes = recent_new(false);
    service->indexer_turns = g_async_queue_new();
    for (int i = 0; i < INDEXERS_AT_ONCE; i++)
        g_async_queue_push(service->indexer_turns, service);
    if (sodium_init() < 0) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libsodium");
        return NULL;
    }
    if (!open_storage(service, error) || !admin_ensure_first_token(service, error) || !workers_start(service, error))
        return NULL;
    return g_steal_pointer(&service);
}

void service_begin_drain(Service *service)
{
    service->draining = true;
}

bool service_is_draining(const Service *service)
{
    return service->draining;
}

void service_begin_stop(Service *service)
{
    service_begin_drain(service);
    service->stopping = true;
}

void service_stop(Service *service)
{
    if (!service)
        return;
    service_begin_stop(service);
    workers_stop(service);
    site_free(service->site);
    index_cache_free(service->indexes);
    roster_free(service->roster);
    appetites_free(service->appetites);
    recent_free(service->pulls);
    recent_free(service->pulls_by_state);
    recent_free(service->probes);
    g_async_queue_unref(service->indexer_turns);
    g_free(service->admin_token_path);
    g_free(service);
}

const char *service_admin_token_path(const Service *service)
{
    return service->admin_token_path;
}
