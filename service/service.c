#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <string.h>
#include <sys/file.h>

#include "base/files.h"
#include "service/replica.h"
#include "service/state.h"
#include "service/workers.h"
#include "storage/installation.h"

enum { TOKEN_RANDOM_BYTES = 24, MIN_TOKEN_LENGTH = 32 };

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

/* The file is written first, so that a crash cannot leave a token that nobody knows. */
static bool ensure_admin_token(Service *service, GError **error)
{
    const char *path = service->admin_token_path;
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        uint8_t secret[TOKEN_RANDOM_BYTES];
        char hex[2 * sizeof secret + 1];
        randombytes_buf(secret, sizeof secret);
        g_autofree char *line = g_strdup_printf("anneal_%s\n", sodium_bin2hex(hex, sizeof hex, secret, sizeof secret));
        if (!g_file_set_contents_full(path, line, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                      0600, error))
            return false;
    }
    g_autofree char *token = NULL;
    if (!g_file_get_contents(path, &token, NULL, error))
        return false;
    if (strlen(g_strstrip(token)) < MIN_TOKEN_LENGTH)
        return error_fail(error, ANNEAL_ERROR_INVALID, "delete it, and the server will write a new one",
                          "%s holds fewer than %d characters", path, MIN_TOKEN_LENGTH);
    return tokens_add(service->db, token, (Caller){OWNER_DEFAULT, ROLE_ADMIN}, "admin.token", error);
}

Service *service_start(const ServiceConfig *config, GError **error)
{
    g_autoptr(Service) service = g_new0(Service, 1);
    service->config = *config;
    service->directory_lock = -1;
    service->admin_token_path = g_build_filename(config->data_directory, "admin.token", NULL);
    service->indexes = index_cache_new(config->index_memory);
    service->callers = recent_new(config->database != NULL);
    service->pulls = recent_new(config->database != NULL);
    service->probes = recent_new(false);
    service->indexer_turns = g_async_queue_new();
    for (int i = 0; i < INDEXERS_AT_ONCE; i++)
        g_async_queue_push(service->indexer_turns, service);
    if (sodium_init() < 0) {
        error_set(error, ANNEAL_ERROR_FAILED, NULL, "could not start libsodium");
        return NULL;
    }
    if (!lock_data_directory(service, error) || !open_storage(service, error) || !ensure_admin_token(service, error) ||
        !workers_start(service, error))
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
    recent_free(service->callers);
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

bool service_authenticate(Service *service, const char *token, Caller *caller, GError **error)
{
    RecentTicket ticket;
    if (recent_get(service->callers, token, caller, sizeof *caller, &ticket))
        return true;
    if (!tokens_find(service->db, token, caller, error))
        return false;
    recent_put(service->callers, token, caller, sizeof *caller, ticket);
    return true;
}

bool service_is_healthy(Service *service, GError **error)
{
    return replica_check_schema(service, error);
}
