#include "service/ingest.h"

#include <sodium.h>
#include <string.h>

#include "service/background.h"
#include "service/history/piece_store.h"
#include "service/history/roll_up.h"
#include "service/stacks/events.h"
#include "service/state.h"
#include "service/sum.h"
#include "service/workers.h"
#include "storage/batches.h"
#include "storage/notices.h"
#include "wire/batch.h"

/* No host comes near these, and they keep every total far from overflow. */
#define MAX_SAMPLES (UINT64_C(1) << 36)
#define MAX_CPU_NS (UINT64_C(1) << 56)
#define MAX_READING 1e18

enum { NS_PER_S = 1000000000 };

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

static json_t *jobs_to_json(const GArray *jobs)
{
    json_t *array = json_array();
    for (guint i = 0; i < jobs->len; i++)
        json_array_append_new(array, json_integer((json_int_t)g_array_index(jobs, uint64_t, i)));
    return array;
}

static json_t *paths_to_json(const GArray *modules)
{
    json_t *paths = json_object();
    for (guint i = 0; i < modules->len; i++) {
        const StackModule *module = &g_array_index(modules, StackModule, i);
        json_object_set_new(paths, build_id_hex(&module->id).text, json_string(module->path));
    }
    return paths;
}

static json_t *stack_samples_to_json(const GPtrArray *events)
{
    json_t *object = json_object();
    for (guint i = 0; i < events->len; i++) {
        const EventStacks *event = events->pdata[i];
        g_autofree char *name = g_ascii_strdown(event->event, -1);
        uint64_t samples = json_int(object, name);
        for (guint j = 0; j < event->stacks->len; j++)
            samples = MIN(samples + g_array_index(event->stacks, Stack, j).samples, MAX_SAMPLES);
        if (strlen(name) <= EVENT_MAX_BYTES)
            json_object_set_new(object, name, json_integer((json_int_t)samples));
    }
    return object;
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

static json_t *texts_to_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->pdata[i]));
    return array;
}

static json_t *summarize(const Batch *batch, GBytes *encoded)
{
    char id[2 * BATCH_ID_BYTES + 1];
    json_t *summary = json_pack(
        "{s:s, s:I, s:I, s:s, s:s, s:s, s:I}", "id", sodium_bin2hex(id, sizeof id, batch->id, sizeof batch->id),
        "bytes", (json_int_t)g_bytes_get_size(encoded), "taken",
        (json_int_t)((batch->start_ns / 2 + batch->end_ns / 2) / NS_PER_S), "host", batch->host, "service",
        batch->service, "source", sample_source_name(batch->source), "samples", (json_int_t)batch->samples_taken);
    json_object_set_new(summary, "labels", labels_to_json(batch->labels));
    json_object_set_new(summary, "jobs", jobs_to_json(batch->jobs));
    json_object_set_new(summary, "dropped", tally_to_json(batch->dropped));
    json_object_set_new(summary, "binaries", binaries_to_json(batch->binaries));
    json_object_set_new(summary, "events", events_of_stacks(batch->stacks));
    json_object_set_new(summary, "stack_samples", stack_samples_to_json(batch->stacks->events));
    json_object_set_new(summary, "paths", paths_to_json(batch->stacks->modules));
    json_object_set_new(summary, "telemetry", telemetry_to_json(batch->telemetry));
    if (batch->notices->len)
        json_object_set_new(summary, "notices", texts_to_json(batch->notices));
    return summary;
}

static json_t *check_and_summarize(GBytes *encoded, GError **error)
{
    g_autoptr(Batch) batch = batch_decode_as_trees(encoded, error);
    if (!batch)
        return NULL;
    if (!is_plausible(batch)) {
        error_set(error, ANNEAL_ERROR_TOO_LARGE, "split the recording, or check the program that made it",
                  "the batch claims more samples or CPU time than a host can have");
        return NULL;
    }
    return summarize(batch, encoded);
}

/* If it is unknown whether the batch was added, its blob is left to the collector. */
static bool store(Service *service, GBytes *encoded, const json_t *summary, bool *is_new, GError **error)
{
    g_autofree char *key = piece_store_put(service, TIER_BATCHES, json_int(summary, "taken"), encoded, error);
    if (!key)
        return false;
    BatchOutcome outcome;
    intake_await_turn(&service->intake, TURN_COMMITTING);
    bool is_known = batches_add(service->db, key, summary, &outcome, error);
    intake_end_turn(&service->intake, TURN_COMMITTING);
    if (!is_known)
        return false;
    *is_new = outcome == BATCH_ADDED;
    if (!*is_new)
        blobs_remove(service->blobs, key);
    return outcome != BATCH_TOO_OLD ||
           error_fail(error, ANNEAL_ERROR_INVALID, "check the host's clock; `anneal convert` reads old recordings",
                      "the batch was taken before the oldest day that the server keeps");
}

bool ingest_batch(Service *service, GBytes *encoded, bool *is_new, GError **error)
{
    Intake *intake = &service->intake;
    if (!intake_admit(intake, error))
        return false;
    background_enter(BACKGROUND_YIELDING);
    intake_await_turn(intake, TURN_DECODING);
    g_autoptr(json_t) summary = check_and_summarize(encoded, error);
    intake_end_turn(intake, TURN_DECODING);
    const json_t *notices = json_object_get(summary, "notices");
    bool ok = summary && (!notices || notices_add(service->db, json_text(summary, "host"), notices, error)) &&
              store(service, encoded, summary, is_new, error);
    intake_leave(intake);
    return ok;
}

bool ingest_catch_up(Service *service, GError **error)
{
    bool found_any;
    if (!batches_account(service->db, roll_up_delay_s(service), &found_any, error))
        return false;
    if (found_any)
        workers_wake(service);
    return true;
}
