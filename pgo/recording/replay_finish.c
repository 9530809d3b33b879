/* From a recording's files and offsets to batches of build-ids and ELF addresses. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "pgo/recording/replay.h"
#include "pgo/saturate.h"

enum {
    MOST_REASONS = 16,       /* past these, files that were left out are not named */
    ROWS_PER_BATCH = 500000, /* keeps a batch well below its limit */
};

/* Hardware gets a few ranges in a hundred wrong. In another build's code, nearly all are. */
static const double LEAST_STRAIGHT_SHARE = 0.5;

static Code *open_if_same_build(const char *path, const BuildId *id)
{
    g_autoptr(Code) code = code_open(path, NULL);
    return code && (!id->size || code_has_id(code, id)) ? g_steal_pointer(&code) : NULL;
}

static Code *find_on_this_machine(const RecordedFile *file)
{
    Code *code = open_if_same_build(file->path, &file->id);
    if (code || !file->id.size)
        return code;
    BuildIdHex hex = build_id_hex(&file->id);
    g_autofree char *cached =
        g_strdup_printf("%s/.debug/.build-id/%.2s/%s/elf", g_get_home_dir(), hex.text, hex.text + 2);
    return open_if_same_build(cached, &file->id);
}

static bool is_the_binary(const RecordedFile *file, const Code *code, const RecordingOptions *options)
{
    const char *path = options->recorded_name ? options->recorded_name : options->binary;
    if (file->id.size)
        return code_has_id(code, &file->id);
    g_autofree char *recorded_name = g_path_get_basename(file->path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_path = realpath(path, NULL);
    return !*file->path || strcmp(recorded_name, name) == 0 ||
           (real_path && strcmp(recorded_name, strrchr(real_path, '/') + 1) == 0);
}

static uint64_t address_of(const RecordedFile *file, const Code *code, uint64_t offset)
{
    if (!*file->path)
        return code_instruction_length(code, offset) ? offset : 0;
    return offset ? code_address_of_offset(code, offset) : 0;
}

/* Returns NULL if the ranges show that this is not the code that ran. */
static Counts *translate(const RecordedFile *file, const Code *code)
{
    g_autoptr(Counts) counts = counts_new();
    double inside = 0, straight = 0;
    for (CountKind kind = 0; kind < COUNT_KINDS; kind++) {
        size_t length = 0;
        const CountRow *rows = counts_rows(file->counts, kind, &length);
        for (size_t i = 0; i < length; i++) {
            CountRow row = {address_of(file, code, rows[i].from), address_of(file, code, rows[i].to), rows[i].count, 0};
            if (!row.from && !row.to)
                continue;
            if (kind == COUNT_RANGE) {
                inside += (double)row.count;
                if (!row.from || !code_runs_straight(code, row.from, row.to))
                    continue;
                straight += (double)row.count;
                row.to_length = code_instruction_length(code, row.to);
            }
            counts_add(counts, kind, row);
        }
    }
    bool fits = file->id.size || (straight >= LEAST_STRAIGHT_SHARE * inside && !counts_is_empty(counts));
    return fits ? g_steal_pointer(&counts) : NULL;
}

static void leave_out(Batch *batch, const RecordedFile *file, const char *why)
{
    g_autofree char *id =
        file->id.size ? g_strdup_printf(" (build-id %s)", build_id_hex(&file->id).text) : g_strdup("");
    g_autofree char *text = *file->path ? g_strdup_printf("in %s%s%s", file->path, id, why)
                                        : g_strdup("at addresses that do not fit the binary (for PIE, `perf script` "
                                                   "needs --show-mmap-events)");
    g_autofree char *reason = NULL;
    batch_set_text(&reason, batch->dropped->len < MOST_REASONS ? text : "in other files");
    tally_add(batch->dropped, reason, file->samples);
}

static void add_file(Batch *batch, GHashTable *by_id, const RecordedFile *file, const Code *code)
{
    g_autoptr(Counts) counts = translate(file, code);
    if (!counts) {
        leave_out(batch, file, ", whose branch records do not fit this build's code");
        return;
    }
    BatchBinary *binary = g_hash_table_lookup(by_id, &code->image->id);
    if (!binary) {
        binary = batch_add_binary(batch, &code->image->id, file->path);
        g_hash_table_insert(by_id, &binary->id, binary);
    }
    binary->samples += file->samples;
    binary->traced += file->traced;
    binary->cpu_ns = saturating_add(binary->cpu_ns, file->cpu_ns);
    counts_merge(binary->counts, counts, 1);
    batch_set_text(&batch->arch, code->image->machine == EM_AARCH64 ? "aarch64" : "x86_64");
    if (file->traced)
        batch->source = SOURCE_HARDWARE;
}

static int most_samples_first(const void *a, const void *b)
{
    uint64_t left = (*(RecordedFile *const *)a)->samples, right = (*(RecordedFile *const *)b)->samples;
    return (left < right) - (left > right);
}

static bool add_files(Batch *batch, Replay *replay, GError **error)
{
    const char *wanted_path = replay->options->binary;
    g_autoptr(Code) wanted = wanted_path ? code_open(wanted_path, error) : NULL;
    if (wanted_path && !wanted)
        return false;
    g_autoptr(GHashTable) by_id = g_hash_table_new(build_id_hash, build_id_equal);
    g_ptr_array_sort(replay->files, most_samples_first);
    for (guint i = 0; i < replay->files->len; i++) {
        RecordedFile *file = replay->files->pdata[i];
        const BuildId *listed = g_hash_table_lookup(replay->listed_ids, file->path);
        if (listed && !file->id.size)
            file->id = *listed;
        if (replay->options->ignore_build_id)
            file->id = (BuildId){0};
        if (counts_is_empty(file->counts))
            continue;
        g_autoptr(Code) found = wanted ? NULL : find_on_this_machine(file);
        if (found || (wanted && is_the_binary(file, wanted, replay->options)))
            add_file(batch, by_id, file, found ? found : wanted);
        else
            leave_out(batch, file, wanted ? "" : ", which is not on this machine");
    }
    return true;
}

/* The inverse of batch_weigh_traces: points take the unit of the branch records. */
static void weigh_points(BatchBinary *binary)
{
    double bytes = counts_range_bytes(binary->counts);
    if (bytes > 0 && binary->traced && binary->cpu_ns)
        counts_scale(binary->counts, COUNT_POINT,
                     bytes / (double)binary->traced * (double)binary->samples / (double)binary->cpu_ns);
}

static size_t row_count(Counts *counts)
{
    size_t total = 0, length = 0;
    for (CountKind kind = 0; kind < COUNT_KINDS; kind++) {
        counts_rows(counts, kind, &length);
        total += length;
    }
    return total;
}

/* Moves the first of whole's binaries, and all that it dropped, to a batch of their own. */
static Batch *split_off(Batch *whole)
{
    Batch *part = batch_new();
    batch_set_text(&part->host, whole->host);
    batch_set_text(&part->arch, whole->arch);
    batch_set_text(&part->event, "perf");
    part->source = whole->source;
    GArray *none = part->dropped;
    part->dropped = whole->dropped;
    whole->dropped = none;
    part->samples_taken = tally_total(part->dropped);

    uint64_t cpu_ns = 0, samples = 0;
    for (size_t rows = 0; whole->binaries->len && rows < ROWS_PER_BATCH && part->binaries->len < BATCH_MAX_BINARIES;) {
        BatchBinary *binary = g_ptr_array_steal_index(whole->binaries, 0);
        g_ptr_array_add(part->binaries, binary);
        rows += row_count(binary->counts);
        samples += binary->samples;
        cpu_ns = saturating_add(cpu_ns, binary->cpu_ns);
    }
    part->samples_taken += samples;
    part->period = cpu_ns / MAX(samples, 1);
    return part;
}

static void name_by_content(Batch *batch)
{
    memset(batch->id, 0, sizeof batch->id);
    g_autoptr(GBytes) content = batch_encode(batch);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, g_bytes_get_data(content, NULL), (gssize)g_bytes_get_size(content));
    g_checksum_get_digest(checksum, digest, &size);
    memcpy(batch->id, digest, sizeof batch->id);
}

bool replay_finish(Replay *replay, RecordingSink *sink, void *data, GError **error)
{
    replay_flush(replay);
    g_autoptr(Batch) whole = batch_new();
    batch_set_text(&whole->host, replay->host && *replay->host ? replay->host : "imported");
    for (guint i = 0; i < replay->dropped->len; i++) {
        const Tally *line = &g_array_index(replay->dropped, Tally, i);
        tally_add(whole->dropped, line->reason, line->count);
    }
    if (!add_files(whole, replay, error))
        return false;
    if (!replay->options->keep_record_counts)
        batch_weigh_traces(whole);
    for (guint i = 0; replay->options->keep_record_counts && i < whole->binaries->len; i++)
        weigh_points(whole->binaries->pdata[i]);

    do {
        g_autoptr(Batch) part = split_off(whole);
        name_by_content(part);
        part->start_ns = part->end_ns = (uint64_t)g_get_real_time() * 1000;
        if (!sink(part, data, error))
            return false;
    } while (whole->binaries->len);
    return true;
}
