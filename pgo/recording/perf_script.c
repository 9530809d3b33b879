/* The text of `perf script`. A sample is a line with the sampled address and then its branch records; other fields
 * may stand around the address. With call chains, the address is the first of several lines that start with a tab. */
#include <linux/perf_event.h>
#include <string.h>

#include "base/log.h"
#include "pgo/recording/readers.h"

typedef struct {
    Replay *replay;
    GRegex *mapping_pattern;
    ReplaySample sample; /* the one being read */
    BranchRecord records[REPLAY_MAX_BRANCHES];
    bool in_call_chain;
    uint64_t odd_lines;
} Reader;

/* One more than each hexadecimal digit's value; 0 for other characters. */
static const uint8_t digit_values[256] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16, ['A'] = 11, 12, 13, 14, 15, 16,
};

/* These stop at a newline or NUL, one of which ends every line. This loop is where a conversion spends its time. */
static inline const char *take_hex(const char *at, uint64_t *value)
{
    at += at[0] == '0' && (at[1] | 0x20) == 'x' ? 2 : 0;
    uint64_t sum = 0;
    for (uint8_t digit; (digit = digit_values[(uint8_t)*at]); at++)
        sum = sum << 4 | (digit - 1u);
    *value = sum;
    return at;
}

static inline bool ends_word(char c)
{
    return (uint8_t)c <= ' ';
}

static inline const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

static inline const char *skip_word(const char *at)
{
    while (!ends_word(*at))
        at++;
    return at;
}

/* With the field dso, each address is followed by its file's name in brackets. */
static inline const char *take_branch_end(const char *at, uint64_t *address)
{
    at = take_hex(at, address);
    if (*at != '(')
        return at;
    at += strcspn(at, ")\n");
    return at + (*at == ')');
}

static inline bool starts_record(const char *word)
{
    uint64_t address = 0;
    if (word[0] != '0' || (word[1] | 0x20) != 'x')
        return false;
    const char *end = take_branch_end(word, &address);
    return *end == '/' || *end == '\0'; /* the text may be cut off there */
}

/* A record is FROM/TO/PREDICTED/IN_TRANSACTION/ABORT/CYCLES, and in later releases /TYPE/SPECULATION. */
static uint64_t read_flags(const char *flags, const char *end)
{
    static const char wrong_path[] = "/SPEC_WRONG_PATH";
    size_t length = (size_t)(end - flags);
    struct perf_branch_entry entry = {0};
    entry.abort = length >= sizeof wrong_path ? memmem(flags, 8, "/A/", 3) != NULL : length > 5 && flags[5] == 'A';
    if (length >= sizeof wrong_path && memmem(flags, length, wrong_path, sizeof wrong_path - 1))
        entry.spec = PERF_BR_SPEC_WRONG_PATH;
    BranchRecord record;
    memcpy(&record, &entry, sizeof record);
    return record.flags;
}

/* Returns false if the text ends in the middle of a record. */
static bool read_records(Reader *reader, const char *at)
{
    size_t count = 0;
    bool is_whole = true;
    while (at[0] == '0' && count < REPLAY_MAX_BRANCHES) {
        BranchRecord *record = &reader->records[count];
        at = take_branch_end(at, &record->from);
        if (*at == '/')
            at = take_branch_end(at + 1, &record->to);
        is_whole = *at == '/';
        if (!is_whole)
            break;
        const char *end = skip_word(at);
        record->flags = read_flags(at, end);
        count++;
        at = skip_blanks(end);
    }
    reader->sample.record_count = count;
    return is_whole;
}

static void end_sample(Reader *reader)
{
    if (reader->sample.ip || reader->sample.record_count)
        replay_sample(reader->replay, &reader->sample);
    reader->sample = (ReplaySample){.pid = REPLAY_ANY_PID, .ns = DEFAULT_SAMPLE_NS, .records = reader->records};
    reader->in_call_chain = false;
}

/* Reads the words before the branch records, and returns where those start. perf prints the process before the
 * time and the event, which end with a colon, and the address after them, before the symbol. */
static const char *read_fields(const char *at, ReplaySample *sample)
{
    enum { SHORTEST_ADDRESS = 3 };
    const char *first_number = NULL, *address = NULL;
    bool is_settled = false;
    for (const char *end; !ends_word(*at) && !starts_record(at); at = skip_blanks(end)) {
        uint64_t value = 0;
        const char *digits_end = take_hex(at, &value);
        end = skip_word(digits_end);
        bool is_decimal = g_ascii_isdigit(*at) && strchr(" /", at[strspn(at, "0123456789")]);
        if (!first_number && is_decimal)
            first_number = at;
        if (end[-1] == ':' && !is_settled) {
            address = NULL;
            sample->ip = 0;
        } else if (digits_end == end && end - at >= SHORTEST_ADDRESS && !is_settled &&
                   strcspn(at, "0123456789") < (size_t)(end - at)) {
            address = at;
            sample->ip = value;
        } else if (address && address != first_number) {
            is_settled = true; /* the symbol */
        }
    }
    if (first_number && first_number != address)
        sample->pid = (uint32_t)g_ascii_strtoull(first_number, NULL, 10);
    return at;
}

static uint64_t number_in(const GMatchInfo *match, int group, guint base)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return g_ascii_strtoull(text, NULL, base);
}

#define MAPPING_PATTERN                                                                                                \
    "PERF_RECORD_MMAP2? (\\d+)/\\d+: \\[(\\w+)\\((\\w+)\\) @ (\\w+)(?: <(\\w*)>)?[^]]*\\]: (?:x|..x.) (.*\\S)"

static void read_mapping(Reader *reader, const char *line, size_t length)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(reader->mapping_pattern, line, (gssize)length, 0, 0, &match, NULL))
        return;
    g_autofree char *id = g_match_info_fetch(match, 5);
    g_autofree char *path = g_match_info_fetch(match, 6);
    ReplayMapping mapping = {(uint32_t)number_in(match, 1, 10),
                             number_in(match, 2, 16),
                             number_in(match, 3, 16),
                             number_in(match, 4, 16),
                             path,
                             {0}};
    if (!build_id_parse(&mapping.id, id, NULL))
        mapping.id = (BuildId){0};
    uint32_t wanted = reader->replay->options->pid;
    replay_map(reader->replay, &mapping);
    if (!wanted || mapping.pid == wanted) {
        mapping.pid = REPLAY_ANY_PID;
        replay_map(reader->replay, &mapping);
    }
}

/* Returns false if the line is cut off. */
static bool read_line(Reader *reader, const char *line, size_t length)
{
    const char *at = skip_blanks(line);
    if (*at == '#' || ends_word(*at)) {
        end_sample(reader);
        return true;
    }
    if (line[0] == '\t' && !starts_record(at) && !memchr(line, '/', strcspn(line, "(\n"))) {
        if (!reader->in_call_chain)
            take_hex(at, &reader->sample.ip);
        reader->in_call_chain = true;
        return true;
    }
    if (!starts_record(at))
        end_sample(reader);
    ReplaySample fields = reader->sample;
    const char *records = read_fields(at, &fields);
    if (memmem(line, (size_t)(records - line), "PERF_RECORD_", strlen("PERF_RECORD_"))) {
        read_mapping(reader, line, length);
        return true;
    }
    reader->sample = fields;
    bool is_whole = read_records(reader, records);
    if (fields.ip || reader->sample.record_count)
        end_sample(reader);
    else if (fields.pid == REPLAY_ANY_PID) /* or else it heads a call chain */
        reader->odd_lines++;
    return is_whole;
}

void perf_script_read(Input *input, Replay *replay)
{
    g_autoptr(GRegex) mapping_pattern = g_regex_new(MAPPING_PATTERN, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autofree Reader *reader = g_new0(Reader, 1);
    reader->replay = replay;
    reader->mapping_pattern = mapping_pattern;
    replay_assume_unmapped(replay);
    end_sample(reader);

    const char *line = NULL;
    bool is_whole = true;
    for (size_t length = 0; input_next_line(input, &line, &length);)
        is_whole = read_line(reader, line, length);
    end_sample(reader);
    if (!is_whole)
        recording_warn_cut(input, "it ends inside a branch record");
    if (reader->odd_lines && replay->samples)
        log_message("warning: passed over %" G_GUINT64_FORMAT " lines of %s that are not samples", reader->odd_lines,
                    input->name);
}
