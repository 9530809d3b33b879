#include "pgo/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "pgo/recording/readers.h"

enum { SNIFFED_BYTES = 512, DESCRIBED_LINES = 3 };

static const char *const WHAT_TO_GIVE = "give a file from `anneal-sampler --output`, perf.data, or the text from "
                                        "`perf script --show-mmap-events -F ip,brstack`";

void recording_warn_cut(const Input *input, const char *cause)
{
    log_message("warning: %s is cut off or damaged (%s); using the samples before that", input->name, cause);
}

/* Widens the window until it holds the next batch. */
static Batch *next_batch(Input *input, GError **error)
{
    for (size_t wanted = 1;;) {
        Cursor unread = input_peek(input, wanted);
        bool is_last_try = input->ended || cursor_remaining(&unread) > BATCH_MAX_BYTES;
        wanted = 2 * cursor_remaining(&unread);
        g_autoptr(GBytes) encoded = batch_file_next(&unread, is_last_try ? error : NULL);
        if (encoded)
            input_skip(input, cursor_offset(&unread));
        if (encoded || is_last_try)
            return encoded ? batch_decode(encoded, error) : NULL;
    }
}

static bool is_exhausted(Input *input)
{
    Cursor unread = input_peek(input, 1);
    return cursor_at_end(&unread);
}

static bool read_batches(Input *input, RecordingSink *sink, void *data, GError **error)
{
    for (bool is_first = true; !is_exhausted(input); is_first = false) {
        g_autoptr(GError) damage = NULL;
        g_autoptr(Batch) batch = next_batch(input, is_first ? error : &damage);
        if (!batch && is_first) {
            g_prefix_error(error, "%s: ", input->name);
            return false;
        }
        if (!batch) {
            recording_warn_cut(input, damage->message);
            break;
        }
        if (!sink(batch, data, error))
            return false;
    }
    return true;
}

static bool starts_with(Cursor bytes, const char *start)
{
    return cursor_remaining(&bytes) >= strlen(start) && memcmp(bytes.at, start, strlen(start)) == 0;
}

static bool check_is_text(const Input *input, Cursor start, GError **error)
{
    if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
        return error_fail(error, ANNEAL_ERROR_INVALID, "save it as UTF-8", "%s is text in UTF-16", input->name);
    if (starts_with(start, "\x1f\x8b"))
        return error_fail(error, ANNEAL_ERROR_INVALID, "unpack it first", "%s is compressed with gzip", input->name);
    if (memchr(start.at, '\r', cursor_remaining(&start)) && !memchr(start.at, '\n', cursor_remaining(&start)))
        return error_fail(error, ANNEAL_ERROR_INVALID, "save it with LF or CRLF", "the lines of %s end with CR alone",
                          input->name);
    if (cursor_at_end(&start) || memchr(start.at, '\0', MIN(cursor_remaining(&start), SNIFFED_BYTES)))
        return error_fail(error, ANNEAL_ERROR_INVALID, WHAT_TO_GIVE, "%s is %s", input->name,
                          cursor_at_end(&start) ? "empty" : "not a recording");
    return true;
}

static bool read_any(Input *input, const RecordingOptions *options, RecordingSink *sink, void *data, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (starts_with(input_peek(input, SNIFFED_BYTES), byte_order_mark))
        input_skip(input, strlen(byte_order_mark));
    Cursor start = input_peek(input, SNIFFED_BYTES);
    if (batch_file_detect(&start))
        return read_batches(input, sink, data, error);
    if (counts_text_detect(start)) {
        g_autoptr(Batch) batch = counts_text_read(input, options, error);
        return batch && sink(batch, data, error);
    }

    g_autoptr(Replay) replay = replay_new(options);
    bool is_perf_data = perf_data_detect(start);
    if (!(is_perf_data ? perf_data_read(input, replay, error) : check_is_text(input, start, error)))
        return false;
    if (!is_perf_data)
        perf_script_read(input, replay);
    if (!replay->samples)
        return error_fail(error, ANNEAL_ERROR_INVALID, is_perf_data ? "record while the program is busy" : WHAT_TO_GIVE,
                          "%s holds no samples", input->name);
    return replay_finish(replay, sink, data, error);
}

bool recording_read(const char *path, const RecordingOptions *options, RecordingSink *sink, void *data, GError **error)
{
    g_autoptr(Input) input = input_open(path, error);
    if (!input)
        return false;
    input->progress = options->progress;
    bool ok = read_any(input, options, sink, data, error);
    if (!input->failure)
        return ok;
    g_clear_error(error);
    return error_fail(error, ANNEAL_ERROR_FAILED,
                      input->failure == EISDIR ? "record without --threads, or give the text from `perf script`" : NULL,
                      "cannot read %s: %s", input->name, g_strerror(input->failure));
}

static int largest_first(const void *left, const void *right)
{
    const Tally *a = left, *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

char *recording_describe_tally(const GArray *tally)
{
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Tally));
    g_array_append_vals(lines, tally->data, tally->len);
    g_array_sort(lines, largest_first);
    GString *text = g_string_new(NULL);
    uint64_t rest = tally_total(tally);
    for (guint i = 0; i < MIN(lines->len, DESCRIBED_LINES); i++) {
        const Tally *line = &g_array_index(lines, Tally, i);
        g_string_append_printf(text, "%s%" PRIu64 " %s", i ? "; " : "", line->count, line->reason);
        rest -= line->count;
    }
    if (rest)
        g_string_append_printf(text, "; %" PRIu64 " elsewhere", rest);
    return g_string_free(text, false);
}
