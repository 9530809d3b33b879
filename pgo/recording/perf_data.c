/* The container that perf writes around the kernel's records (tools/perf/Documentation/perf.data-file-format.txt). */
#include <linux/perf_event.h>
#include <string.h>
#include <zstd.h>

#include "pgo/recording/perf_records.h"
#include "pgo/recording/readers.h"

/* Records that perf adds itself. */
enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_AUXTRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_2 = 83,
};

enum { FEATURE_BUILD_IDS = 2, FEATURE_HOSTNAME = 3 };
enum { MAGIC_BYTES = 8, PIPE_HEADER_BYTES = 16, BUILD_ID_HAS_SIZE = 1 << 15, INFLATE_BYTES = 256 << 10 };

typedef struct {
    uint64_t offset, size;
} FileSection;

typedef struct {
    char magic[MAGIC_BYTES];
    uint64_t size, attr_size;
    FileSection attrs, data, unused;
    uint64_t features[4];
} FileHeader;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DStream, ZSTD_freeDStream)

typedef struct {
    Input *input;
    Replay *replay;
    PerfRecords *records;
    /* The compressed records together are one zstd stream, and a record inside may span two of them. */
    ZSTD_DStream *stream;
    GByteArray *inflated;
} Reader;

bool perf_data_detect(Cursor start)
{
    return cursor_remaining(&start) >= MAGIC_BYTES &&
           (memcmp(start.at, "PERFILE2", MAGIC_BYTES) == 0 || memcmp(start.at, "2ELIFREP", MAGIC_BYTES) == 0);
}

typedef struct {
    struct perf_event_header header;
    Cursor whole, body;
} Record;

/* Returns false, and leaves bytes as it was, unless a whole record is next. */
static bool take_record(Cursor *bytes, Record *record)
{
    record->header = (struct perf_event_header){.size = sizeof record->header};
    if (cursor_remaining(bytes) < sizeof record->header)
        return false;
    memcpy(&record->header, bytes->at, sizeof record->header);
    if (record->header.size < sizeof record->header || !cursor_slice(bytes, record->header.size, &record->whole, NULL))
        return false;
    record->body = record->whole;
    return cursor_take(&record->body, sizeof record->header, NULL, NULL);
}

static void read_build_id(Reader *reader, Record record)
{
    enum { PID_BYTES = 4, FIELD_BYTES = 24, ID_BYTES = 20 };
    const uint8_t *field = NULL;
    const char *path = NULL;
    BuildId id;
    if (!cursor_take(&record.body, PID_BYTES, NULL, NULL) || !cursor_take(&record.body, FIELD_BYTES, &field, NULL) ||
        !cursor_string(&record.body, &path, NULL))
        return;
    size_t size = record.header.misc & BUILD_ID_HAS_SIZE ? MIN(field[ID_BYTES], ID_BYTES) : ID_BYTES;
    if (build_id_from_bytes(&id, field, size, NULL) && memcmp(id.bytes, (BuildId){0}.bytes, size) != 0)
        replay_list_id(reader->replay, path, &id);
}

static void read_feature(Reader *reader, uint64_t feature, Cursor bytes)
{
    Record record;
    while (feature == FEATURE_BUILD_IDS && take_record(&bytes, &record))
        read_build_id(reader, record);
    uint32_t length = 0;
    const char *host = NULL;
    if (feature == FEATURE_HOSTNAME && cursor_u32(&bytes, &length, NULL) && cursor_string(&bytes, &host, NULL))
        batch_set_text(&reader->replay->host, host);
}

static bool read_piped_event(Reader *reader, Cursor body, GError **error)
{
    Cursor start = body, attr;
    uint32_t type = 0, size = 0;
    if (!cursor_u32(&start, &type, error) || !cursor_u32(&start, &size, error) ||
        !cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0, &attr, error))
        return false;
    perf_records_add_event(reader->records, attr, body);
    return true;
}

static bool read_plain_record(Reader *reader, Record record, GError **error)
{
    uint64_t feature = 0;
    if (record.header.type < RECORD_ATTR)
        return perf_records_add(reader->records, record.whole, error);
    if (record.header.type == RECORD_ATTR)
        return read_piped_event(reader, record.body, error);
    if (record.header.type == RECORD_BUILD_ID)
        read_build_id(reader, record);
    if (record.header.type == RECORD_FINISHED_ROUND)
        perf_records_end_round(reader->records);
    if (record.header.type == RECORD_FEATURE && cursor_u64(&record.body, &feature, NULL))
        read_feature(reader, feature, record.body);
    return true;
}

static bool fail_for_record(const Record *record, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "%s",
                      record->header.size < sizeof record->header ? "a record is damaged" : "it ends inside a record");
}

static bool read_inflated_records(Reader *reader, GError **error)
{
    Cursor bytes = cursor_new(reader->inflated->data, reader->inflated->len);
    Record record;
    while (take_record(&bytes, &record)) {
        if (!read_plain_record(reader, record, error))
            return false;
    }
    g_byte_array_remove_range(reader->inflated, 0, (guint)cursor_offset(&bytes));
    return record.header.size >= sizeof record.header || fail_for_record(&record, error);
}

static bool read_compressed_record(Reader *reader, Record record, GError **error)
{
    Cursor packed = record.body;
    uint64_t size = 0;
    if (record.header.type == RECORD_COMPRESSED_2 &&
        (!cursor_u64(&record.body, &size, error) || !cursor_slice(&record.body, size, &packed, error)))
        return false;
    ZSTD_inBuffer in = {packed.at, cursor_remaining(&packed), 0};
    for (bool more = true; more;) {
        guint held = reader->inflated->len;
        g_byte_array_set_size(reader->inflated, held + INFLATE_BYTES);
        ZSTD_outBuffer out = {reader->inflated->data + held, INFLATE_BYTES, 0};
        size_t status = ZSTD_decompressStream(reader->stream, &out, &in);
        if (ZSTD_isError(status))
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "zstd says: %s", ZSTD_getErrorName(status));
        g_byte_array_set_size(reader->inflated, held + (guint)out.pos);
        if (!read_inflated_records(reader, error))
            return false;
        more = in.pos < in.size || out.pos == out.size;
    }
    return true;
}

/* Two kinds of record are followed by data that their size leaves out. */
static uint64_t bytes_after(Record record)
{
    uint32_t size32 = 0;
    uint64_t size64 = 0;
    if (record.header.type == RECORD_TRACING_DATA && cursor_u32(&record.body, &size32, NULL))
        return size32;
    return record.header.type == RECORD_AUXTRACE && cursor_u64(&record.body, &size64, NULL) ? size64 : 0;
}

static Cursor peek_record(Input *input)
{
    struct perf_event_header header = {0};
    Cursor bytes = input_peek(input, sizeof header);
    if (cursor_remaining(&bytes) >= sizeof header)
        memcpy(&header, bytes.at, sizeof header);
    return input_peek(input, header.size);
}

/* Reads size bytes of records, or to the end if size is 0. */
static bool read_records(Reader *reader, uint64_t size, GError **error)
{
    for (uint64_t done = 0; !size || done < size;) {
        Cursor bytes = peek_record(reader->input);
        Record record;
        if (cursor_at_end(&bytes))
            return !size || error_fail(error, ANNEAL_ERROR_INVALID, NULL, "it is shorter than its header says");
        if (!take_record(&bytes, &record))
            return fail_for_record(&record, error);
        bool is_compressed = record.header.type == RECORD_COMPRESSED || record.header.type == RECORD_COMPRESSED_2;
        if (!(is_compressed ? read_compressed_record : read_plain_record)(reader, record, error))
            return false;
        uint64_t extra = bytes_after(record);
        if (!input_skip(reader->input, record.header.size) || !input_skip(reader->input, extra))
            return fail_for_record(&record, error);
        done += record.header.size + extra;
    }
    return true;
}

static GBytes *read_section(Reader *reader, const void *place)
{
    FileSection section;
    memcpy(&section, place, sizeof section);
    return input_read_at(reader->input, section.offset, section.size);
}

/* Each entry is a perf_event_attr and then the place of its ids. */
static bool read_events(Reader *reader, const FileHeader *header)
{
    g_autoptr(GBytes) table = read_section(reader, &header->attrs);
    if (!table || header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(FileSection))
        return false;
    enum { MOST_ID_BYTES = 64 << 20 }; /* in all, since every event could name the same ones */
    uint64_t id_bytes = 0;
    for (Cursor entries = cursor_from_bytes(table), attr; !cursor_at_end(&entries);) {
        const uint8_t *place = NULL;
        if (!cursor_slice(&entries, header->attr_size - sizeof(FileSection), &attr, NULL) ||
            !cursor_take(&entries, sizeof(FileSection), &place, NULL))
            return false;
        g_autoptr(GBytes) ids = read_section(reader, place);
        id_bytes += ids ? g_bytes_get_size(ids) : 0;
        if (!ids || id_bytes > MOST_ID_BYTES)
            return false;
        perf_records_add_event(reader->records, attr, cursor_from_bytes(ids));
    }
    return true;
}

/* Their places follow the data, one for each bit that is set. */
static void read_features(Reader *reader, const FileHeader *header)
{
    uint64_t offset = header->data.offset + header->data.size;
    for (uint64_t feature = 0; header->data.size && feature <= FEATURE_HOSTNAME; feature++) {
        if (!(header->features[0] >> feature & 1))
            continue;
        g_autoptr(GBytes) place = input_read_at(reader->input, offset, sizeof(FileSection));
        g_autoptr(GBytes) bytes = place ? read_section(reader, g_bytes_get_data(place, NULL)) : NULL;
        if (bytes)
            read_feature(reader, feature, cursor_from_bytes(bytes));
        offset += sizeof(FileSection);
    }
}

static bool start_file(Reader *reader, const FileHeader *header, GError **error)
{
    if (!input_seek(reader->input, 0))
        return error_fail(error, ANNEAL_ERROR_INVALID, "give the file's path, or pipe from `perf record -o -`",
                          "%s is a perf.data file, which cannot be read through a pipe", reader->input->name);
    if (!read_events(reader, header) || !input_seek(reader->input, header->data.offset))
        return error_fail(error, ANNEAL_ERROR_INVALID, "record it again", "the header of %s is cut off or damaged",
                          reader->input->name);
    read_features(reader, header);
    if (!header->data.size)
        recording_warn_cut(reader->input, "perf did not finish writing it");
    return true;
}

bool perf_data_read(Input *input, Replay *replay, GError **error)
{
    FileHeader header = {0};
    Cursor start = input_peek(input, sizeof header);
    memcpy(&header, start.at, MIN(cursor_remaining(&start), sizeof header));
    if (header.magic[0] != 'P')
        return error_fail(error, ANNEAL_ERROR_INVALID, "give the text from `perf script --show-mmap-events`",
                          "%s was recorded on a big-endian machine", input->name);

    g_autoptr(PerfRecords) records = perf_records_new(replay);
    g_autoptr(ZSTD_DStream) stream = ZSTD_createDStream();
    g_autoptr(GByteArray) inflated = g_byte_array_new();
    Reader reader = {input, replay, records, stream, inflated};
    bool is_piped = header.size == PIPE_HEADER_BYTES;
    if (is_piped)
        input_skip(input, PIPE_HEADER_BYTES);
    else if (!start_file(&reader, &header, error))
        return false;

    g_autoptr(GError) damage = NULL;
    if (!read_records(&reader, is_piped ? 0 : header.data.size, &damage) && (is_piped || header.data.size))
        recording_warn_cut(input, damage->message);
    perf_records_flush(records);
    return true;
}
