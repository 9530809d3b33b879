#include "pgo/recording/perf_records.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>

#include "pgo/recording/readers.h"

enum {
    MOST_QUEUED_BYTES = 32 << 20,
    EVENTS_PER_NS = 3, /* a guess, for cycles and the like: it only weighs one recording against another */
};

/* The fields that start a sample, and those that end every other record, in their order. */
static const uint64_t SAMPLE_FIELDS[] = {PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
                                         PERF_SAMPLE_TIME,       PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
                                         PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD};
static const uint64_t TRAILER_FIELDS[] = {PERF_SAMPLE_TID,       PERF_SAMPLE_TIME, PERF_SAMPLE_ID,
                                          PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,  PERF_SAMPLE_IDENTIFIER};

typedef struct perf_event_attr Event;

typedef struct {
    uint64_t time;
    const Event *event;
    uint32_t offset, size; /* in the queue's bytes */
} Queued;

struct PerfRecords {
    Replay *replay;
    GPtrArray *events;
    GHashTable *events_by_id;
    GArray *queue; /* Queued */
    GByteArray *bytes, *spare_bytes;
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
        .bytes = g_byte_array_new(),
        .spare_bytes = g_byte_array_new(),
    };
    return records;
}

void perf_records_free(PerfRecords *records)
{
    g_ptr_array_unref(records->events);
    g_hash_table_unref(records->events_by_id);
    g_array_unref(records->queue);
    g_byte_array_unref(records->bytes);
    g_byte_array_unref(records->spare_bytes);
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

/* One of those fields of a record; 0 if the event does not have it. */
static uint64_t field_of(Cursor record, bool is_sample, const Event *event, uint64_t field)
{
    const uint64_t *fields = is_sample ? SAMPLE_FIELDS : TRAILER_FIELDS;
    size_t count = is_sample ? G_N_ELEMENTS(SAMPLE_FIELDS) : G_N_ELEMENTS(TRAILER_FIELDS), before = 0, all = 0;
    if (!(event->sample_type & field) || (!is_sample && !event->sample_id_all))
        return 0;
    for (size_t i = 0; i < count; i++) {
        before = fields[i] == field ? all : before;
        all += event->sample_type & fields[i] ? sizeof(uint64_t) : 0;
    }
    size_t start = is_sample ? sizeof(struct perf_event_header) : (size_t)(record.end - record.start) - all;
    uint64_t value = 0;
    return cursor_seek(&record, start + before, NULL) && cursor_u64(&record, &value, NULL) ? value : 0;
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

/* Steps from the start of a sample's body to its branch records, and says how many they are. */
static bool find_branches(Cursor *cur, const Event *event, uint64_t *count)
{
    uint64_t type = event->sample_type, fixed = 0, frames = 0;
    uint32_t raw_size = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLE_FIELDS); i++)
        fixed += (type & SAMPLE_FIELDS[i]) != 0;
    return skip_words(cur, fixed, 1) && (!(type & PERF_SAMPLE_READ) || skip_counter_values(cur, event->read_format)) &&
           (!(type & PERF_SAMPLE_CALLCHAIN) || (cursor_u64(cur, &frames, NULL) && skip_words(cur, frames, 1))) &&
           (!(type & PERF_SAMPLE_RAW) ||
            (cursor_u32(cur, &raw_size, NULL) && cursor_take(cur, raw_size, NULL, NULL))) &&
           cursor_u64(cur, count, NULL) &&
           skip_words(cur, (event->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0, 1) &&
           *count <= cursor_remaining(cur) / sizeof(BranchRecord);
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

static void play_sample(Replay *replay, Cursor body, const Event *event)
{
    BranchRecord branches[REPLAY_MAX_BRANCHES];
    ReplaySample sample = {
        .pid = (uint32_t)field_of(body, true, event, PERF_SAMPLE_TID),
        .ip = field_of(body, true, event, PERF_SAMPLE_IP),
        .ns = sample_ns(event, field_of(body, true, event, PERF_SAMPLE_PERIOD)),
        .records = branches,
    };
    uint64_t count = 0;
    if (!follows_execution(event)) {
        replay_drop(replay, "of an event that does not follow execution, such as page faults", 1);
    } else if (records_every_branch(event) && !find_branches(&body, event, &count)) {
        replay_drop(replay, "in damaged records", 1);
    } else {
        sample.record_count = MIN(count, REPLAY_MAX_BRANCHES);
        memcpy(branches, body.at, sample.record_count * sizeof(BranchRecord));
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

static struct perf_event_header take_header(Cursor *record)
{
    struct perf_event_header header = {0};
    const uint8_t *bytes = NULL;
    if (cursor_take(record, sizeof header, &bytes, NULL))
        memcpy(&header, bytes, sizeof header);
    return header;
}

static void play(Replay *replay, Cursor record, const Event *event)
{
    struct perf_event_header header = take_header(&record);
    uint32_t pid = 0, parent = 0;
    uint64_t id = 0, lost = 0;
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        play_sample(replay, record, event);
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
    g_byte_array_set_size(records->spare_bytes, 0);
    guint kept = 0;
    for (guint i = 0; i < records->queue->len; i++) {
        Queued queued = g_array_index(records->queue, Queued, i);
        const uint8_t *bytes = records->bytes->data + queued.offset;
        if (queued.time <= time || i < at_least) {
            play(records->replay, cursor_new(bytes, queued.size), queued.event);
            continue;
        }
        queued.offset = records->spare_bytes->len;
        g_byte_array_append(records->spare_bytes, bytes, queued.size);
        g_array_index(records->queue, Queued, kept++) = queued;
    }
    g_array_set_size(records->queue, kept);
    GByteArray *emptied = records->bytes;
    records->bytes = records->spare_bytes;
    records->spare_bytes = emptied;
}

bool perf_records_add(PerfRecords *records, Cursor record, GError **error)
{
    if (!records->events->len)
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "a record comes before any event is described");
    Cursor body = record;
    bool is_sample = take_header(&body).type == PERF_RECORD_SAMPLE;
    /* perf sees to it that every event has its id in the same place. */
    const Event *event = records->events->pdata[0];
    if (records->events->len > 1) {
        uint64_t field = event->sample_type & PERF_SAMPLE_IDENTIFIER ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID;
        uint64_t id = field_of(record, is_sample, event, field);
        const Event *own = g_hash_table_lookup(records->events_by_id, &id);
        event = own ? own : event;
    }
    Queued queued = {field_of(record, is_sample, event, PERF_SAMPLE_TIME), event, records->bytes->len,
                     (uint32_t)cursor_remaining(&record)};
    if (!queued.time) {
        play(records->replay, record, event);
        return true;
    }
    g_array_append_val(records->queue, queued);
    g_byte_array_append(records->bytes, record.at, queued.size);
    records->latest_time = MAX(records->latest_time, queued.time);
    if (records->bytes->len > MOST_QUEUED_BYTES)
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
