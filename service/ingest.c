#include "service/ingest.h"

#include <sodium.h>
#include <string.h>

#include "service/stacks/events.h"
#include "service/state.h"
#include "service/sum.h"
#include "service/workers.h"
#include "storage/batches.h"
#include "wire/batch.h"

/* No host comes near these, and they keep every total far from overflow. */
#define MAX_SAMPLES (UINT64_C(1) << 36)
#define MAX_CPU_NS (UINT64_C(1) << 56)
#define MAX_READING 1e18

enum { REFRESH_DELAY_S = 10, NS_PER_S = 1000000000 };

static bool is_plausible(const Batch *batch)
{
    for (guint i = 0; i < batch->binaries->len; i++) {
        const BatchBinary *binary = batch->binaries->pdata[i];
        if (tally_total(binary->trace_ends) > MAX_SAMPLES || sum_weight_of(binary->counts) > MAX_CPU_NS)
            return false;
    }
    return batch->samples_taken <= MAX_SAMPLES;
}

static json_t *tally_to_json(const GArray *tally)
{
    json_t *object = json_object();
    for (guint i = 0; i < tally->len; i++) {
        const Tally *line = &g_array_index(tally, Tally, i);
        json_object_set_new(object, line->reason,
                            json_integer(json_int(object, line->reason) + (json_int_t)MIN(line->count, MAX_SAMPLES)));
    }
    return object;
}

static json_t *labels_to_json(GHashTable *labels)
{
    json_t *object = json_object();
    GHashTableIter iter;
    gpointer key, value;
    for (g_hash_table_iter_init(&iter, labels); g_hash_table_iter_next(&iter, &key, &value);)
        json_object_set_new(object, key, json_string(value));
    return object;
}

static json_t *binaries_to_json(const GPtrArray *binaries)
{
    json_t *array = json_array();
    for (guint i = 0; i < binaries->len; i++) {
        const BatchBinary *binary = binaries->pdata[i];
        json_array_append_new(array,
                              json_pack("{s:s, s:s, s:I, s:I, s:f, s:o}", "build_id", build_id_hex(&binary->id).text,
                                        "path", binary->path, "samples", (json_int_t)binary->samples, "traced",
                                        (json_int_t)binary->traced, "cpu_seconds", (double)binary->cpu_ns / NS_PER_S,
                                        "trace_ends", tally_to_json(binary->trace_ends)));
    }
    return array;
}

static json_t *stacks_to_json(const Batch *batch)
{
    json_t *jobs = json_array(), *paths = json_object();
    for (guint i = 0; i < batch->jobs->len; i++)
        json_array_append_new(jobs, json_integer((json_int_t)g_array_index(batch->jobs, uint64_t, i)));
    for (guint i = 0; i < batch->stacks->modules->len; i++) {
        const StackModule *module = &g_array_index(batch->stacks->modules, StackModule, i);
        json_object_set_new(paths, build_id_hex(&module->id).text, json_string(module->path));
    }
    return json_pack("{s:o, s:o, s:o}", "events", events_of_stacks(batch->stacks), "jobs", jobs, "paths", paths);
}

static json_t *telemetry_to_json(const GArray *readings)
{
    json_t *object = json_object();
    for (guint i = 0; i < readings->len; i++) {
        const Reading *reading = &g_array_index(readings, Reading, i);
        json_object_set_new(object, reading->name, json_real(CLAMP(reading->value, -MAX_READING, MAX_READING)));
    }
    return object;
}

/* The key comes from the content, so a second batch with the same id cannot overwrite the first. */
static char *blob_key(GBytes *encoded, int64_t taken_s)
{
    uint8_t hash[20];
    char hex[2 * sizeof hash + 1];
    crypto_generichash(hash, sizeof hash, g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded), NULL, 0);
    return g_strdup_printf("batches/%" G_GINT64_FORMAT "/%s", taken_s / SECONDS_PER_HOUR,
                           sodium_bin2hex(hex, sizeof hex, hash, sizeof hash));
}

static json_t *summarize(const Batch *batch, GBytes *encoded)
{
    char id[BATCH_ID_TEXT];
    sodium_bin2hex(id, sizeof id, batch->id, sizeof batch->id);
    int64_t taken_s = (int64_t)((batch->start_ns / 2 + batch->end_ns / 2) / NS_PER_S);
    g_autofree char *key = blob_key(encoded, taken_s);
    return json_pack(
        "{s:s, s:s, s:I, s:I, s:s, s:s, s:s, s:o, s:s, s:s, s:I, s:o, s:o, s:o, s:o}", "id", id, "blob", key, "bytes",
        (json_int_t)g_bytes_get_size(encoded), "taken", (json_int_t)(taken_s ? taken_s : time(NULL)), "host",
        batch->host, "service", batch->service, "arch", batch->arch, "labels", labels_to_json(batch->labels), "source",
        sample_source_name(batch->source), "event", batch->event, "samples", (json_int_t)batch->samples_taken,
        "dropped", tally_to_json(batch->dropped), "binaries", binaries_to_json(batch->binaries), "stacks",
        stacks_to_json(batch), "telemetry", telemetry_to_json(batch->telemetry));
}

static json_t *check_and_summarize(GBytes *encoded, GError **error)
{
    g_autoptr(Batch) batch = batch_decode(encoded, error);
    if (!batch)
        return NULL;
    if (!is_plausible(batch)) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "split the recording, or check the program that made it",
                  "the batch claims more samples or CPU time than a host can have");
        return NULL;
    }
    return summarize(batch, encoded);
}

bool ingest_batch(Service *service, GBytes *encoded, bool *is_new, GError **error)
{
    g_autoptr(json_t) summary = check_and_summarize(encoded, error);
    const char *key = json_text(summary, "blob");
    g_autofree char *stored_key = NULL;
    if (!key || !blobs_put(service->blobs, key, encoded, BLOB_DURABLE, error) ||
        !batches_add(service->db, summary, is_new, &stored_key, error))
        return false;
    if (stored_key && strcmp(stored_key, key) != 0)
        blobs_remove(service->blobs, key);
    return true;
}

bool ingest_catch_up(Service *service, GError **error)
{
    bool found_any;
    if (!batches_account(service->db, (unsigned)MIN(REFRESH_DELAY_S, service->config.publish_interval_s), &found_any,
                         error))
        return false;
    if (found_any)
        workers_wake(service);
    return true;
}
