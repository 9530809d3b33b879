#include "sampler/uploader.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "wire/heartbeat.h"

enum { PATIENCE_S = 120, MAX_REMEMBERED = 10000 };

struct Uploader {
    HttpClient *client;
    GThreadPool *thread;
    gint is_closing;
    GMutex mutex;
    GHashTable *taken; /* a set of hex build-ids: queued, sent, or refused for good */
};

typedef struct {
    BuildIdHex id;
    char *path;
    int fd;
} Upload;

static void put(Uploader *uploader, const Upload *upload)
{
    g_autofree char *path = g_strconcat(HOST_BINARIES_PATH, upload->id.text, NULL);
    g_autofree char *file = g_strdup_printf("/proc/self/fd/%d", upload->fd);
    HttpRequest request = {.method = "PUT", .path = path, .file = file, .patience_s = PATIENCE_S};
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) reply = http_client_send(uploader->client, &request, &error);
    if (reply)
        log_message("uploaded %s", upload->path);
    else
        log_message("cannot upload %s: %s", upload->path, error->message);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->mutex);
    if (g_error_matches(error, ANNEAL_ERROR, ANNEAL_ERROR_UNAVAILABLE))
        g_hash_table_remove(uploader->taken, upload->id.text);
}

static void run(gpointer item, gpointer data)
{
    Upload *upload = item;
    Uploader *uploader = data;
    if (!g_atomic_int_get(&uploader->is_closing))
        put(uploader, upload);
    close(upload->fd);
    g_free(upload->path);
    g_free(upload);
}

Uploader *uploader_new(const HttpClientOptions *options, GError **error)
{
    HttpClient *client = http_client_new(options, error);
    if (!client)
        return NULL;
    Uploader *uploader = g_new0(Uploader, 1);
    uploader->client = client;
    uploader->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uploader->thread = g_thread_pool_new(run, uploader, 1, TRUE, NULL);
    return uploader;
}

void uploader_free(Uploader *uploader)
{
    if (!uploader)
        return;
    g_atomic_int_set(&uploader->is_closing, TRUE);
    g_thread_pool_free(uploader->thread, FALSE, TRUE);
    http_client_free(uploader->client);
    g_hash_table_unref(uploader->taken);
    g_free(uploader);
}

static void note_file(G_GNUC_UNUSED uint32_t number, const CodeFile *file, void *by_id)
{
    g_hash_table_insert(by_id, g_strdup(build_id_hex(code_file_id(file)).text), (gpointer)file);
}

/* Hex build-id to CodeFile. */
static GHashTable *files_by_id(const CodeFiles *files)
{
    GHashTable *by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    code_files_visit(files, note_file, by_id);
    return by_id;
}

json_t *uploader_offer(Uploader *uploader, const CodeFiles *files)
{
    json_t *offer = json_array();
    g_autoptr(GHashTable) by_id = files_by_id(files);
    g_autoptr(GList) ids = g_hash_table_get_keys(by_id);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->mutex);
    if (g_hash_table_size(uploader->taken) > MAX_REMEMBERED)
        g_hash_table_remove_all(uploader->taken);
    for (GList *id = ids; id && json_array_size(offer) < HEARTBEAT_MAX_BINARIES; id = id->next) {
        if (!g_hash_table_contains(uploader->taken, id->data))
            json_array_append_new(offer, json_string(id->data));
    }
    return offer;
}

void uploader_send(Uploader *uploader, const CodeFiles *files, const json_t *wanted)
{
    if (json_array_size(wanted) == 0)
        return;
    g_autoptr(GHashTable) by_id = files_by_id(files);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&uploader->mutex);
    JSON_FOR_EACH (id, wanted) {
        const CodeFile *file = json_is_string(id) ? g_hash_table_lookup(by_id, json_string_value(id)) : NULL;
        if (!file || !g_hash_table_add(uploader->taken, g_strdup(json_string_value(id))))
            continue;
        Upload upload = {build_id_hex(code_file_id(file)), g_strdup(code_file_path(file)),
                         fcntl(code_file_fd(file), F_DUPFD_CLOEXEC, 0)};
        g_thread_pool_push(uploader->thread, g_memdup2(&upload, sizeof upload), NULL);
    }
}
