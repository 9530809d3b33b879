/* Batches to and from bytes. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <zstd.h>

#include "wire/batch.h"
#include "wire/counts_codec.h"
#include "wire/stacks_codec.h"

enum { BATCH_VERSION = 1 };

static Pb__Label **labels_to_message(GHashTable *labels, size_t *length, Arena *arena)
{
    Pb__Label **pairs = arena_array(arena, g_hash_table_size(labels), sizeof(void *));
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(labels), (GCompareFunc)g_strcmp0);
    for (GList *key = keys; key; key = key->next) {
        Pb__Label *pair = pairs[(*length)++] = arena_message(arena, &pb__label__descriptor);
        pair->key = key->data;
        pair->value = g_hash_table_lookup(labels, key->data);
    }
    return pairs;
}

static Pb__Binary *binary_to_message(BatchBinary *binary, Arena *arena)
{
    Pb__Binary *message = arena_message(arena, &pb__binary__descriptor);
    message->build_id = (ProtobufCBinaryData){binary->id.size, binary->id.bytes};
    message->path = binary->path;
    message->samples = binary->samples;
    message->traced = binary->traced;
    message->cpu_ns = binary->cpu_ns;
    message->trace_ends = tally_to_message(binary->trace_ends, &message->n_trace_ends, arena);
    message->counts = counts_to_message(binary->counts, arena);
    return message;
}

GBytes *batch_encode(const Batch *batch)
{
    g_autoptr(Arena) arena = arena_new();
    Pb__Batch message = PB__BATCH__INIT;
    message.version = BATCH_VERSION;
    message.id = (ProtobufCBinaryData){sizeof batch->id, (uint8_t *)batch->id};
    message.host = batch->host;
    message.service = batch->service;
    message.arch = batch->arch;
    message.labels = labels_to_message(batch->labels, &message.n_labels, arena);
    message.start_ns = batch->start_ns;
    message.end_ns = batch->end_ns;
    message.source = batch->source;
    message.event = batch->event;
    message.period = batch->period;
    message.samples_taken = batch->samples_taken;
    message.dropped = tally_to_message(batch->dropped, &message.n_dropped, arena);
    message.binaries = arena_array(arena, message.n_binaries = batch->binaries->len, sizeof(void *));
    for (guint i = 0; i < batch->binaries->len; i++)
        message.binaries[i] = binary_to_message(batch->binaries->pdata[i], arena);
    message.stacks = stacks_to_message(batch->stacks, arena);
    message.n_jobs = batch->jobs->len;
    message.jobs = (uint64_t *)batch->jobs->data;
    message.cpu_model = batch->cpu_model;
    message.n_notices = batch->notices->len;
    message.notices = (char **)batch->notices->pdata;
    message.telemetry = arena_array(arena, message.n_telemetry = batch->telemetry->len, sizeof(void *));
    for (guint i = 0; i < batch->telemetry->len; i++) {
        message.telemetry[i] = arena_message(arena, &pb__reading__descriptor);
        message.telemetry[i]->name = g_array_index(batch->telemetry, Reading, i).name;
        message.telemetry[i]->value = g_array_index(batch->telemetry, Reading, i).value;
    }
    return frame_pack(&message.base);
}

static bool read_text(char **field, const char *text, GError **error)
{
    if (!check_text(text, error))
        return false;
    batch_set_text(field, text);
    return true;
}

static bool read_labels(Batch *batch, const Pb__Batch *message, GError **error)
{
    size_t bytes = 0;
    for (size_t i = 0; i < message->n_labels; i++)
        bytes += strlen(message->labels[i]->key) + strlen(message->labels[i]->value);
    if (!check_limit("bytes of labels", bytes, BATCH_MAX_LABEL_BYTES, error))
        return false;
    if (!check_limit("labels", message->n_labels, BATCH_MAX_LABELS, error))
        return false;
    for (size_t i = 0; i < message->n_labels; i++) {
        const Pb__Label *pair = message->labels[i];
        if (!check_text(pair->key, error) || !check_text(pair->value, error))
            return false;
        g_hash_table_insert(batch->labels, g_strdup(pair->key), g_strdup(pair->value));
    }
    return true;
}

static BatchBinary *read_binary(Batch *batch, const Pb__Binary *message, GError **error)
{
    BuildId id;
    if (!build_id_from_bytes(&id, message->build_id.data, message->build_id.len, error) ||
        !check_text(message->path, error) || !check_limit("samples", message->samples, FIELD_MAX_SAMPLES, error) ||
        !check_limit("traced samples in a binary", message->traced, message->samples, error) ||
        !check_limit("nanoseconds of CPU time", message->cpu_ns, FIELD_MAX_NANOSECONDS, error))
        return NULL;
    BatchBinary *binary = batch_add_binary(batch, &id, message->path);
    binary->samples = message->samples;
    binary->traced = message->traced;
    binary->cpu_ns = message->cpu_ns;
    bool ok = read_tally(binary->trace_ends, message->trace_ends, message->n_trace_ends, error) &&
              counts_add_message(binary->counts, message->counts, error);
    return ok ? binary : NULL;
}

static bool read_samples(Batch *batch, const Pb__Batch *message, GError **error)
{
    if (!read_tally(batch->dropped, message->dropped, message->n_dropped, error) ||
        !check_limit("binaries", message->n_binaries, BATCH_MAX_BINARIES, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(build_id_hash, build_id_equal);
    uint64_t accounted = tally_total(batch->dropped);
    for (size_t i = 0; i < message->n_binaries; i++) {
        BatchBinary *binary = read_binary(batch, message->binaries[i], error);
        if (!binary)
            return false;
        if (!g_hash_table_add(seen, &binary->id))
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "it lists %s twice", build_id_hex(&binary->id).text);
        accounted += binary->samples;
    }
    batch->samples_taken = message->samples_taken;
    return accounted == batch->samples_taken ||
           error_fail(error, ANNEAL_ERROR_INVALID, NULL, "it took %" PRIu64 " samples but accounts for %" PRIu64,
                      batch->samples_taken, accounted);
}

static bool read_header(Batch *batch, const Pb__Batch *message, GError **error)
{
    if (message->version > BATCH_VERSION || message->source >= SOURCE_KINDS)
        return error_fail(error, ANNEAL_ERROR_INVALID, "upgrade anneal", "a newer sampler wrote it");
    if (message->version == 0 || message->id.len != BATCH_ID_BYTES)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "it has no version or no id");
    if (message->start_ns > message->end_ns || message->end_ns > FIELD_MAX_NANOSECONDS)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its time window is impossible");
    memcpy(batch->id, message->id.data, BATCH_ID_BYTES);
    batch->start_ns = message->start_ns;
    batch->end_ns = message->end_ns;
    batch->source = message->source;
    batch->period = message->period;
    return check_limit("events a sample", message->period, FIELD_MAX_NANOSECONDS, error) &&
           read_text(&batch->host, message->host, error) && read_text(&batch->service, message->service, error) &&
           read_text(&batch->arch, message->arch, error) && read_text(&batch->event, message->event, error);
}

static bool read_host_facts(Batch *batch, const Pb__Batch *message, GError **error)
{
    if (!check_limit("jobs", message->n_jobs, BATCH_MAX_LABELS, error) ||
        !check_limit("notices", message->n_notices, BATCH_MAX_NOTICES, error) ||
        !check_limit("readings", message->n_telemetry, BATCH_MAX_LABELS, error))
        return false;
    g_array_append_vals(batch->jobs, message->jobs, message->n_jobs);
    for (size_t i = 0; i < message->n_telemetry; i++) {
        if (!check_text(message->telemetry[i]->name, error))
            return false;
        if (!isfinite(message->telemetry[i]->value))
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its reading %zu is not a number", i);
        batch_add_reading(batch, message->telemetry[i]->name, message->telemetry[i]->value);
    }
    for (size_t i = 0; i < message->n_notices; i++) {
        if (!check_text(message->notices[i], error))
            return false;
        g_ptr_array_add(batch->notices, g_strdup(message->notices[i]));
    }
    return read_text(&batch->cpu_model, message->cpu_model, error);
}

static bool read_batch(Batch *batch, GBytes *bytes, bool as_trees, GError **error)
{
    if (!check_limit("bytes", g_bytes_get_size(bytes), BATCH_MAX_BYTES, error))
        return false;
    g_autoptr(Arena) arena = arena_new();
    const Pb__Batch *message = frame_unpack(bytes, &pb__batch__descriptor, BATCH_MAX_UNPACKED_BYTES, arena, error);
    return message && read_header(batch, message, error) && read_labels(batch, message, error) &&
           read_samples(batch, message, error) && read_host_facts(batch, message, error) &&
           (as_trees ? stacks_read_trees : stacks_read_message)(batch->stacks, message->stacks, error);
}

static Batch *decode(GBytes *bytes, bool as_trees, GError **error)
{
    g_autoptr(Batch) batch = batch_new();
    g_autoptr(GError) cause = NULL;
    if (read_batch(batch, bytes, as_trees, &cause))
        return g_steal_pointer(&batch);
    const char *remedy = cause->code == ANNEAL_ERROR_TOO_LARGE ? "sample in shorter windows (anneal-sampler --interval)"
                                                               : "use the batch exactly as anneal-sampler wrote it";
    error_set(error, cause->code, error_remedy(cause) ? error_remedy(cause) : remedy, "the batch was refused: %s",
              cause->message);
    return NULL;
}

Batch *batch_decode(GBytes *bytes, GError **error)
{
    return decode(bytes, false, error);
}

Batch *batch_decode_as_trees(GBytes *bytes, GError **error)
{
    return decode(bytes, true, error);
}

bool batch_check_packing(GBytes *bytes, GError **error)
{
    size_t size = g_bytes_get_size(bytes);
    unsigned long long unpacked = ZSTD_getFrameContentSize(g_bytes_get_data(bytes, NULL), size);
    /* A header that is damaged is for batch_decode to explain. */
    return unpacked >= ZSTD_CONTENTSIZE_ERROR || unpacked <= MAX(BATCH_FREELY_PACKED_BYTES, size * BATCH_MAX_PACKING) ||
           error_fail(error, ANNEAL_ERROR_TOO_LARGE, "use the batch exactly as anneal-sampler wrote it",
                      "the batch was refused: it unpacks to %llu bytes, over %d times its size", unpacked,
                      BATCH_MAX_PACKING);
}

bool batch_file_detect(const Cursor *file)
{
    Cursor peek = *file;
    uint32_t magic;
    return cursor_u32(&peek, &magic, NULL) && magic == ZSTD_MAGICNUMBER;
}

GBytes *batch_file_next(Cursor *file, GError **error)
{
    size_t size = ZSTD_findFrameCompressedSize(file->at, cursor_remaining(file));
    if (ZSTD_isError(size)) {
        error_set(error, ANNEAL_ERROR_INVALID, "copy the file again, after the sampler has exited",
                  "the batch at offset %zu is cut short or damaged", cursor_offset(file));
        return NULL;
    }
    const uint8_t *data;
    return cursor_take(file, size, &data, error) ? g_bytes_new_static(data, size) : NULL;
}
