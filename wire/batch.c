#include "wire/batch.h"

#include <sodium/randombytes.h>
#include <string.h>

/* Rounding a factor above this changes it by less than 1%. */
enum { LEAST_ROUNDED_FACTOR = 50 };

const char *sample_source_name(SampleSource source)
{
    static const char *const names[SOURCE_KINDS] = {"timer", "lookahead", "hardware"};
    return names[source];
}

static void tally_clear(gpointer line)
{
    g_free(((Tally *)line)->reason);
}

GArray *tally_new(void)
{
    GArray *tally = g_array_new(FALSE, FALSE, sizeof(Tally));
    g_array_set_clear_func(tally, tally_clear);
    return tally;
}

void tally_add(GArray *tally, const char *reason, uint64_t count)
{
    if (count == 0)
        return;
    for (guint i = 0; i < tally->len; i++) {
        Tally *line = &g_array_index(tally, Tally, i);
        if (strcmp(line->reason, reason) == 0) {
            line->count += count;
            return;
        }
    }
    Tally line = {g_strdup(reason), count};
    g_array_append_val(tally, line);
}

uint64_t tally_total(const GArray *tally)
{
    uint64_t total = 0;
    for (guint i = 0; i < tally->len; i++)
        total += g_array_index(tally, Tally, i).count;
    return total;
}

static void batch_binary_free(gpointer data)
{
    BatchBinary *binary = data;
    g_free(binary->path);
    g_array_unref(binary->trace_ends);
    counts_free(binary->counts);
    g_free(binary);
}

static void reading_clear(gpointer reading)
{
    g_free(((Reading *)reading)->name);
}

Batch *batch_new(void)
{
    Batch *batch = g_new0(Batch, 1);
    randombytes_buf(batch->id, sizeof batch->id);
    batch->host = g_strdup("");
    batch->service = g_strdup("");
    batch->arch = g_strdup("");
    batch->event = g_strdup("");
    batch->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    batch->dropped = tally_new();
    batch->binaries = g_ptr_array_new_with_free_func(batch_binary_free);
    batch->stacks = stacks_new();
    batch->jobs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    batch->telemetry = g_array_new(FALSE, FALSE, sizeof(Reading));
    g_array_set_clear_func(batch->telemetry, reading_clear);
    batch->cpu_model = g_strdup("");
    batch->notices = g_ptr_array_new_with_free_func(g_free);
    return batch;
}

void batch_free(Batch *batch)
{
    if (!batch)
        return;
    g_free(batch->host);
    g_free(batch->service);
    g_free(batch->arch);
    g_free(batch->event);
    g_hash_table_unref(batch->labels);
    g_array_unref(batch->dropped);
    g_ptr_array_unref(batch->binaries);
    stacks_free(batch->stacks);
    g_array_unref(batch->jobs);
    g_array_unref(batch->telemetry);
    g_free(batch->cpu_model);
    g_ptr_array_unref(batch->notices);
    g_free(batch);
}

void batch_set_text(char **field, const char *text)
{
    char *valid = g_utf8_make_valid(text, -1);
    if (strlen(valid) > BATCH_MAX_TEXT)
        *g_utf8_prev_char(valid + BATCH_MAX_TEXT + 1) = '\0';
    g_free(*field);
    *field = valid;
}

BatchBinary *batch_add_binary(Batch *batch, const BuildId *id, const char *path)
{
    BatchBinary *binary = g_new0(BatchBinary, 1);
    binary->id = *id;
    batch_set_text(&binary->path, path);
    binary->trace_ends = tally_new();
    binary->counts = counts_new();
    g_ptr_array_add(batch->binaries, binary);
    return binary;
}

void batch_add_reading(Batch *batch, const char *name, double value)
{
    Reading reading = {g_strdup(name), value};
    g_array_append_val(batch->telemetry, reading);
}

void batch_scale_traces(Batch *batch, double traced_ns)
{
    double bytes = 0;
    for (guint i = 0; i < batch->binaries->len; i++)
        bytes += counts_range_bytes(((BatchBinary *)batch->binaries->pdata[i])->counts);
    if (bytes == 0)
        return;
    /* A whole factor is divided out again by the codec, which keeps the numbers on the wire small. */
    double factor = traced_ns / bytes;
    if (factor > LEAST_ROUNDED_FACTOR)
        factor = (double)(uint64_t)(factor + 0.5);
    for (guint i = 0; i < batch->binaries->len; i++) {
        BatchBinary *binary = batch->binaries->pdata[i];
        counts_scale(binary->counts, COUNT_RANGE, factor);
        counts_scale(binary->counts, COUNT_BRANCH, factor);
    }
}

void batch_weigh_traces(Batch *batch)
{
    double traced_ns = 0;
    for (guint i = 0; i < batch->binaries->len; i++) {
        BatchBinary *binary = batch->binaries->pdata[i];
        if (binary->samples)
            traced_ns += (double)binary->cpu_ns * (double)binary->traced / (double)binary->samples;
    }
    batch_scale_traces(batch, traced_ns);
}
