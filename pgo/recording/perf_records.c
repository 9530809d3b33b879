#include "pgo/recording/perf_records.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>

#include "pgo/recording/readers.h"

enum {
    MOST_QUEUED_BYTES = 32 << 20,
    EVENTS_PER_NS = 3, /* a guess, for cycles and the like: it only weighs one recording against another */
};

/* The fields that start a sample. Every other record ends with some of them, in another order. */
typedef enum { IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD, FIELDS } Field;

static const uint64_t FIELD_BITS[FIELDS] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                            PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
                                            PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD};
static const Field TRAILER_FROM_THE_END[] = {IDENTIFIER, CPU, STREAM_ID, ID, TIME, TID};

typedef struct perf_event_attr Event;

typedef struct {
    uint64_t time;
    const Event *event;
    uint64_t *words; /* a copy of the record, which is thus aligned */
    size_t size;     /* in bytes */
} Queued;

struct PerfRecords {
    Replay *replay;
    GPtrArray *events;
    GHashTable *events_by_id;
    GArray *queue; /* Queued */
    size_t queued_bytes;
    uint64_t latest_time, latest_time_last_round;
};

PerfRecords *perf_records_new(Replay *replay)
{
    PerfRecords *records = g_new(PerfRecords, 1);
    *records = (PerfRecords){
        .replay = replay,
        .events = g_ptr_array_new_with_free_func(g_free),
        .events_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .queue = g_array_new(false, false, sizeof(Queued)),
    };
    return records;
}

void perf_records_free(PerfRecords *records)
{
    g_ptr_array_unref(records->events);
    g_hash_table_unref(records->events_by_id);
    for (guint i = 0; i < records->queue->len; i++)
        g_free(g_array_index(records->queue, Queued, i).words);
    g_array_unref(records->queue);
    g_free(records);
}

void perf_records_add_event(PerfRecords *records, Cursor attr, Cursor ids)
{
    Event *event = g_new0(Event, 1);
    memcpy(event, attr.at, MIN(cursor_remaining(&attr), sizeof *event));
    g_ptr_array_add(records->events, event);
    for (uint64_t id = 0; cursor_u64(&ids, &id, NULL);)
        g_hash_table_insert(records->events_by_id, g_memdup2(&id, sizeof id), event);
}

/* Fields that the record lacks are 0. Returns the number of words in a sample up to the end of these. */
static size_t read_fields(const Queued *record, uint64_t values[FIELDS])
{
    const struct perf_event_header *header = (const void *)record->words;
    uint64_t type = record->event->sample_type;
    size_t next = 1, end = record->size / sizeof(uint64_t);
    memset(values, 0, FIELDS * sizeof *values);
    if (header->type == PERF_RECORD_SAMPLE) {
        for (Field field = 0; field < FIELDS && next < end; field++) {
            if (type & FIELD_BITS[field])
                values[field] = record->words[next++];
        }
    } else if (record->event->sample_id_all) {
        for (size_t i = 0; i < G_N_ELEMENTS(TRAILER_FROM_THE_END) && next < end; i++) {
            if (type & FIELD_BITS[TRAILER_FROM_THE_END[i]])
                values[TRAILER_FROM_THE_END[i]] = record->words[--end];
        }
    }
    return next;
}

static bool skip_words(Cursor *cur, uint64_t count, uint64_t words_each)
{
    return count <= UINT16_MAX && cursor_take(cur, count * words_each * sizeof(uint64_t), NULL, NULL);
}

static bool skip_counter_values(Cursor *cur, uint64_t format)
{
    uint64_t counters = 1;
    return (!(format & PERF_FORMAT_GROUP) || cursor_u64(cur, &counters, NULL)) &&
           skip_words(cur,
                      __builtin_popcountll(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
                      1) &&
           skip_words(cur, counters, 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

/* Steps from the end of a sample's fixed fields to its branch records, and says how many they are. */
static bool find_branches(Cursor *cur, const Event *event, uint64_t *count)
{
    uint64_t type = event->sample_type, frames = 0;
    uint32_t raw_size = 0;
    return (!(type & PERF_SAMPLE_READ) || skip_counter_values(cur, event->read_format)) &&
           (!(type & PERF_SAMPLE_CALLCHAIN) || (cursor_u64(cur, &frames, NULL) && skip_words(cur, frames, 1))) &&
           (!(type & PERF_SAMPLE_RAW) ||
            (cursor_u32(cur, &raw_size, NULL) && cursor_take(cur, raw_size, NULL, NULL))) &&
           cursor_u64(cur, count, NULL) &&
           skip_words(cur, (event->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0, 1) &&
           *count <= cursor_remaining(cur) / sizeof(BranchRecord) && cursor_offset(cur) % sizeof(uint64_t) == 0;
}

static bool is_clock(const Event *event)
{
    return event->type == PERF_TYPE_SOFTWARE &&
           (event->config == PERF_COUNT_SW_CPU_CLOCK || event->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Records of some kinds of branch only, such as calls, say nothing of the code between them. */
static bool records_every_branch(const Event *event)
{
    return (event->sample_type & PERF_SAMPLE_BRANCH_STACK) && (event->branch_sample_type & PERF_SAMPLE_BRANCH_ANY);
}

static bool follows_execution(const Event *event)
{
    uint32_t config = (uint32_t)event->config; /* the upper half picks a kind of core */
    if (event->type == PERF_TYPE_HARDWARE)
        return config != PERF_COUNT_HW_CACHE_REFERENCES && config != PERF_COUNT_HW_CACHE_MISSES &&
               config != PERF_COUNT_HW_BRANCH_MISSES;
    return is_clock(event) || event->type == PERF_TYPE_RAW || event->type >= PERF_TYPE_MAX;
}

static uint64_t sample_ns(const Event *event, uint64_t period)
{
    period = period || event->freq ? period : event->sample_period;
    if (is_clock(event) && period)
        return period;
    uint64_t ns = event->freq && event->sample_freq ? 1000000000 / event->sample_freq : period / EVENTS_PER_NS;
    return ns ? ns : DEFAULT_SAMPLE_NS;
}

static void play_sample(Replay *replay, const Queued *record)
{
    const Event *event = record->event;
    uint64_t values[FIELDS], count = 0;
    size_t fixed = read_fields(record, values);
    Cursor rest = cursor_new(record->words + fixed, record->size - fixed * sizeof(uint64_t));
    if (!follows_execution(event)) {
        replay_drop(replay, "of an event that does not follow execution, such as page faults", 1);
    } else if (records_every_branch(event) && !find_branches(&rest, event, &count)) {
        replay_drop(replay, "in damaged records", 1);
    } else {
        ReplaySample sample = {(uint32_t)values[TID], values[IP], sample_ns(event, values[PERIOD]),
                               (const BranchRecord *)rest.at, count};
        replay_sample(replay, &sample);
    }
}

static void play_mapping(Replay *replay, const struct perf_event_header *header, Cursor body)
{
    enum { FILE_IDENTITY_BYTES = 24, ID_START = 4 };
    ReplayMapping mapping = {0};
    const uint8_t *identity = NULL;
    uint32_t tid = 0, flags = 0, protection = header->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC;
    if (!cursor_u32(&body, &mapping.pid, NULL) || !cursor_u32(&body, &tid, NULL) ||
        !cursor_u64(&body, &mapping.start, NULL) || !cursor_u64(&body, &mapping.length, NULL) ||
        !cursor_u64(&body, &mapping.offset, NULL))
        return;
    if (header->type == PERF_RECORD_MMAP2 &&
        (!cursor_take(&body, FILE_IDENTITY_BYTES, &identity, NULL) || !cursor_u32(&body, &protection, NULL) ||
         !cursor_u32(&body, &flags, NULL)))
        return;
    if (identity && (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
        build_id_from_bytes(&mapping.id, identity + ID_START, MIN(identity[0], FILE_IDENTITY_BYTES - ID_START), NULL);
    /* The kernel's own mappings have no process. */
    if (cursor_string(&body, &mapping.path, NULL) && (protection & PROT_EXEC) && mapping.pid != REPLAY_ANY_PID)
        replay_map(replay, &mapping);
}

static void play(Replay *replay, const Queued *queued)
{
    const struct perf_event_header header = *(const struct perf_event_header *)queued->words;
    Cursor record = cursor_new(queued->words + 1, queued->size - sizeof header);
    uint32_t pid = 0, parent = 0;
    uint64_t id = 0, lost = 0;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        play_sample(replay, queued);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        play_mapping(replay, &header, record);
        break;
    case PERF_RECORD_COMM:
        if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) && cursor_u32(&record, &pid, NULL))
            replay_exec(replay, pid);
        break;
    case PERF_RECORD_FORK:
        /* The flag marks a process that was running already, whose own mappings perf lists next. */
        if (!(header.misc & PERF_RECORD_MISC_FORK_EXEC) && cursor_u32(&record, &pid, NULL) &&
            cursor_u32(&record, &parent, NULL))
            replay_fork(replay, parent, pid);
        break;
    case PERF_RECORD_LOST:
        if (cursor_u64(&record, &id, NULL) && cursor_u64(&record, &lost, NULL))
            replay_drop(replay, "lost by perf", MIN(lost, UINT32_MAX));
        break;
    default:
        break;
    }
}

static int earliest_first(const void *left, const void *right)
{
    const Queued *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Plays the records up to a time, and at least that many of them. */
static void play_until(PerfRecords *records, uint64_t time, guint at_least)
{
    g_array_sort(records->queue, earliest_first); /* stable */
    guint played = 0;
    for (; played < records->queue->len; played++) {
        const Queued *queued = &g_array_index(records->queue, Queued, played);
        if (queued->time > time && played >= at_least)
            break;
        play(records->replay, queued);
        records->queued_bytes -= queued->size;
        g_free(queued->words);
    }
    if (played)
        g_array_remove_range(records->queue, 0, played);
}

bool perf_records_add(PerfRecords *records, Cursor record, GError **error)
{
    if (!records->events->len)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "a record comes before any event is described");
    size_t size = cursor_remaining(&record);
    Queued queued = {0, records->events->pdata[0], g_memdup2(record.at, size), size};
    uint64_t values[FIELDS];
    read_fields(&queued, values);
    /* perf sees to it that every event has its id in the same place. */
    uint64_t id = values[IDENTIFIER] ? values[IDENTIFIER] : values[ID];
    const Event *own = records->events->len > 1 ? g_hash_table_lookup(records->events_by_id, &id) : NULL;
    if (own) {
        queued.event = own;
        read_fields(&queued, values);
    }
    queued.time = values[TIME];
    if (!queued.time) {
        play(records->replay, &queued);
        g_free(queued.words);
        return true;
    }
    g_array_append_val(records->queue, queued);
    records->queued_bytes += size;
    records->latest_time = MAX(records->latest_time, queued.time);
    if (records->queued_bytes > MOST_QUEUED_BYTES)
        play_until(records, 0, records->queue->len / 2 + 1);
    return true;
}

void perf_records_end_round(PerfRecords *records)
{
    play_until(records, records->latest_time_last_round, 0);
    records->latest_time_last_round = records->latest_time;
}

void perf_records_flush(PerfRecords *records)
{
    play_until(records, UINT64_MAX, 0);
}
