#include "pgo/recording/replay.h"

#include <string.h>

#include "base/bisect.h"
#include "base/files.h"
#include "pgo/saturate.h"

typedef struct {
    uint64_t start, end, offset;
    RecordedFile *file;
} Mapping;

/* A range and the branch that ends it, within one file. Nearly every record is one of a few thousand such steps, so
 * a direct-mapped cache of them saves two lookups in Counts each. */
struct RecentStep {
    uint32_t start, from, to, count;
    RecordedFile *file;
};

enum { RECENT_STEP_BITS = 16, RECENT_STEPS = 1 << RECENT_STEP_BITS };

static RecordedFile *add_file(Replay *replay, const char *path, const BuildId *id)
{
    RecordedFile *file = g_new(RecordedFile, 1);
    *file = (RecordedFile){.path = g_strdup(path), .id = *id, .counts = counts_new()};
    g_ptr_array_add(replay->files, file);
    return file;
}

static void file_free(void *data)
{
    RecordedFile *file = data;
    g_free(file->path);
    counts_free(file->counts);
    g_free(file);
}

Replay *replay_new(const RecordingOptions *options)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){
        .options = options,
        .files = g_ptr_array_new_with_free_func(file_free),
        .file_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .listed_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .dropped = tally_new(),
        .recent = g_new0(RecentStep, RECENT_STEPS),
    };
    return replay;
}

void replay_free(Replay *replay)
{
    g_ptr_array_unref(replay->files);
    g_hash_table_unref(replay->file_keys);
    g_hash_table_unref(replay->listed_ids);
    g_hash_table_unref(replay->processes);
    g_array_unref(replay->dropped);
    g_free(replay->recent);
    g_free(replay->host);
    g_free(replay);
}

static GArray *mappings_of(const Replay *replay, uint32_t pid)
{
    return g_hash_table_lookup(replay->processes, GUINT_TO_POINTER(pid));
}

/* The position of the first mapping that ends after address. */
static guint first_ending_after(const GArray *mappings, uint64_t address)
{
    return BISECT(Mapping, mappings, end, address);
}

static void insert_mapping(GArray *mappings, Mapping added)
{
    guint first = first_ending_after(mappings, added.start), last = first;
    while (last < mappings->len && g_array_index(mappings, Mapping, last).start < added.end)
        last++;
    Mapping parts[3] = {0};
    guint count = 0;
    if (first < last && g_array_index(mappings, Mapping, first).start < added.start) {
        parts[count] = g_array_index(mappings, Mapping, first);
        parts[count++].end = added.start;
    }
    /* A JIT makes mappings of no file by the thousand. All that matters of them is what they replace. */
    if (added.file)
        parts[count++] = added;
    if (first < last && g_array_index(mappings, Mapping, last - 1).end > added.end) {
        Mapping cut = g_array_index(mappings, Mapping, last - 1);
        parts[count++] = (Mapping){added.end, cut.end, cut.offset + (added.end - cut.start), cut.file};
    }
    if (first < last)
        g_array_remove_range(mappings, first, last - first);
    g_array_insert_vals(mappings, first, parts, count);
}

static RecordedFile *file_for(Replay *replay, const ReplayMapping *mapping)
{
    if (mapping->path[0] != '/' || g_str_has_prefix(mapping->path, "//anon"))
        return NULL;
    g_autofree char *path = files_without_deleted_mark(g_strdup(mapping->path));
    g_autofree char *key = g_strconcat(build_id_hex(&mapping->id).text, path, NULL);
    RecordedFile *file = g_hash_table_lookup(replay->file_keys, key);
    if (!file) {
        file = add_file(replay, path, &mapping->id);
        g_hash_table_insert(replay->file_keys, g_steal_pointer(&key), file);
    }
    return file;
}

static void add_mapping(Replay *replay, uint32_t pid, Mapping mapping)
{
    if (!mappings_of(replay, pid))
        g_hash_table_insert(replay->processes, GUINT_TO_POINTER(pid), g_array_new(false, false, sizeof(Mapping)));
    if (mapping.start < mapping.end)
        insert_mapping(mappings_of(replay, pid), mapping);
}

void replay_map(Replay *replay, const ReplayMapping *mapping)
{
    if (replay->assumes_unmapped)
        replay_exec(replay, REPLAY_ANY_PID);
    replay->assumes_unmapped = false;
    uint64_t end = saturating_add(mapping->start, mapping->length);
    add_mapping(replay, mapping->pid, (Mapping){mapping->start, end, mapping->offset, file_for(replay, mapping)});
}

void replay_assume_unmapped(Replay *replay)
{
    replay->assumes_unmapped = true;
    add_mapping(replay, REPLAY_ANY_PID, (Mapping){0, INT64_MAX, 0, add_file(replay, "", &(BuildId){0})});
}

void replay_fork(Replay *replay, uint32_t parent, uint32_t child)
{
    GArray *mappings = mappings_of(replay, parent);
    if (parent != child && mappings)
        g_hash_table_insert(replay->processes, GUINT_TO_POINTER(child), g_array_copy(mappings));
}

void replay_exec(Replay *replay, uint32_t pid)
{
    g_hash_table_remove(replay->processes, GUINT_TO_POINTER(pid));
}

void replay_list_id(Replay *replay, const char *path, const BuildId *id)
{
    g_hash_table_insert(replay->listed_ids, g_strdup(path), g_memdup2(id, sizeof *id));
}

void replay_drop(Replay *replay, const char *reason, uint64_t samples)
{
    replay->samples += samples;
    tally_add(replay->dropped, reason, samples);
}

/* Looks addresses up in one process. Most are in the same mapping as the one before. */
typedef struct {
    const GArray *mappings; /* may be NULL */
    Mapping recent;
} Finder;

typedef struct {
    RecordedFile *file; /* NULL if the address is in none */
    uint64_t offset;
} Place;

static inline Place find(Finder *finder, uint64_t address)
{
    if (address < finder->recent.start || address >= finder->recent.end) {
        const GArray *mappings = finder->mappings;
        guint position = mappings ? first_ending_after(mappings, address) : 0;
        if (!mappings || position == mappings->len || g_array_index(mappings, Mapping, position).start > address)
            return (Place){0};
        finder->recent = g_array_index(mappings, Mapping, position);
    }
    return (Place){finder->recent.file, address - finder->recent.start + finder->recent.offset};
}

static void count(RecordedFile *file, CountKind kind, uint64_t from, uint64_t to, uint64_t amount)
{
    counts_add(file->counts, kind, (CountRow){.from = from, .to = to, .count = amount});
}

static void flush_step(RecentStep *step)
{
    if (!step->count)
        return;
    count(step->file, COUNT_RANGE, step->start, step->from, step->count);
    count(step->file, COUNT_BRANCH, step->from, step->to, step->count);
    step->count = 0;
}

void replay_flush(Replay *replay)
{
    for (size_t i = 0; i < RECENT_STEPS; i++)
        flush_step(&replay->recent[i]);
}

static inline void count_step(Replay *replay, RecordedFile *file, uint32_t start, uint32_t from, uint32_t to)
{
    uint64_t hash = (((uint64_t)start << 32 | to) + ((uint64_t)from << 16)) * 0x9e3779b97f4a7c15;
    RecentStep *step = &replay->recent[hash >> (64 - RECENT_STEP_BITS)];
    if (step->start != start || step->from != from || step->to != to || step->file != file ||
        step->count == UINT32_MAX) {
        flush_step(step);
        *step = (RecentStep){start, from, to, 0, file};
    }
    step->count++;
}

/* Returns the file of the newest range, or NULL if the records make none. */
static RecordedFile *add_records(Replay *replay, Finder *finder, const ReplaySample *sample)
{
    Branch branches[REPLAY_MAX_BRANCHES];
    size_t length = branch_stack_clean(sample->records, MIN(sample->record_count, REPLAY_MAX_BRANCHES), branches);
    RecordedFile *newest = NULL;
    Place landed = {0};
    for (size_t i = 0; i < length; i++) {
        Place from = find(finder, branches[i].from), to = find(finder, branches[i].to);
        Place start = landed;
        landed = to;
        if (branches[i].follows && from.file && from.file == start.file) {
            newest = from.file;
            if (to.file == from.file && (start.offset | from.offset | to.offset) <= UINT32_MAX) {
                count_step(replay, from.file, start.offset, from.offset, to.offset);
                continue;
            }
            count(from.file, COUNT_RANGE, start.offset, from.offset, 1);
        }
        if (from.file)
            count(from.file, COUNT_BRANCH, from.offset, to.file == from.file ? to.offset : 0, 1);
        if (to.file && to.file != from.file)
            count(to.file, COUNT_BRANCH, 0, to.offset, 1);
    }
    return newest;
}

void replay_sample(Replay *replay, const ReplaySample *sample)
{
    if (replay->options->pid && sample->pid != REPLAY_ANY_PID && sample->pid != replay->options->pid) {
        replay_drop(replay, "in other processes", 1);
        return;
    }
    Finder finder = {.mappings = mappings_of(replay, sample->pid)};
    if (!finder.mappings)
        finder.mappings = mappings_of(replay, REPLAY_ANY_PID);
    RecordedFile *traced_in = add_records(replay, &finder, sample);
    Place place = find(&finder, sample->ip);
    RecordedFile *file = place.file ? place.file : traced_in;
    if (!file) {
        replay_drop(replay, (int64_t)sample->ip < 0 ? "in the kernel" : "in memory that is no file's code", 1);
        return;
    }
    replay->samples++;
    file->samples++;
    file->traced += traced_in != NULL;
    file->cpu_ns = saturating_add(file->cpu_ns, sample->ns);
    if (!traced_in)
        count(file, COUNT_POINT, place.offset, place.offset, sample->ns);
}
