#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <sys/file.h>

#include "base/files.h"
#include "service/admin.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/installation.h"

static bool lock_data_directory(Service *service, GError **error)
{
    const char *directory = service->config.data_directory;
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return files_fail(error, "create", directory);
    service->directory_lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (service->directory_lock >= 0 && flock(service->directory_lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return files_fail(error, "open", directory);
    return error_fail(error, ANNEAL_ERROR_CONFLICT, "stop that one, or give this one another --data directory",
                      "another server is using %s", directory);
}

static bool open_storage(Service *service, GError **error)
{
    const ServiceConfig *config = &service->config;
    g_autofree char *blobs = g_build_filename(config->data_directory, "blobs", NULL);
    blobs_clear_scratch(blobs);
    service->blobs = blobs_open(config->blobs, blobs, error);
    if (!service->blobs)
        return false;
    if (!config->database) {
        g_autofree char *directory = g_build_filename(config->data_directory, "postgres", NULL);
        service->postgres = private_postgres_start(directory, error);
        if (!service->postgres)
            return false;
    }
    service->db = db_open(config->database ? config->database : private_postgres_conninfo(service->postgres), error);
    return service->db && installation_join(service->db, service->blobs, error);
}

Service *service_start(const ServiceConfig *config, GError **error)
{
    g_autoptr(Service) service = g_new0(Service, 1);
    service->config = *config;
    service->directory_lock = -1;
    service->admin_token_path = g_build_filename(config->data_directory, "admin.token", NULL);
    service->indexes = index_cache_new(config->index_memory);
    service->roster = roster_new();
    service->pulls = recent_new(config->database != NULL);
    service->probes = recent_new(false);
    service->indexer_turns = g_async_queue_new();
    for (int i = 0; i < INDEXERS_AT_ONCE; i++)
        g_async_queue_push(service->indexer_turns, service);
    if (sodium_init() < 0) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libsodium");
        return NULL;
    }
    if (!lock_data_directory(service, error) || !open_storage(service, error) ||
        !admin_ensure_first_token(service, error) || !workers_start(service, error))
        return NULL;
    return g_steal_pointer(&service);
}

void service_begin_stop(Service *service)
{
    service->stopping = true;
}

void service_stop(Service *service)
{
    if (!service)
        return;
    service_begin_stop(service);
    workers_stop(service);
    db_free(service->db);
    private_postgres_stop(service->postgres);
    blobs_free(service->blobs);
    files_close(&service->directory_lock);
    index_cache_free(service->indexes);
    roster_free(service->roster);
    recent_free(service->pulls);
    recent_free(service->probes);
    g_async_queue_unref(service->indexer_turns);
    g_free(service->admin_token_path);
    g_free(service);
}

const char *service_admin_token_path(const Service *service)
{
    return service->admin_token_path;
}
