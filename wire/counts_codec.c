#include "wire/counts_codec.h"

/* About 80 million rows: far more than the branches of any binary. */
enum { STORED_MAX_BYTES = 1 << 30 };
enum { ANCHOR_REACH = 16 };

static const char *const kind_names[COUNT_KINDS] = {"range", "branch", "point"};

static uint64_t common_divisor(const CountRow *rows, size_t length)
{
    uint64_t divisor = 0;
    for (size_t i = 0; i < length && divisor != 1; i++) {
        for (uint64_t other = rows[i].count; other;) {
            uint64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

static Pb__Rows *rows_to_message(Counts *counts, CountKind kind, Arena *arena)
{
    size_t length;
    const CountRow *rows = counts_rows(counts, kind, &length);
    if (length == 0)
        return NULL;
    Pb__Rows *message = arena_message(arena, &pb__rows__descriptor);
    message->scale = common_divisor(rows, length);
    COLUMN(message, from_step, length), COLUMN(message, count, length);
    COLUMN(message, to_offset, length), COLUMN(message, to_length, length);
    for (size_t i = 0; i < length; i++) {
        APPEND(message, from_step, rows[i].from - (i ? rows[i - 1].from : 0));
        APPEND(message, count, rows[i].count / MAX(message->scale, 1));
        if (kind == COUNT_RANGE) {
            APPEND(message, to_offset, rows[i].to - rows[i].from);
            APPEND(message, to_length, rows[i].to_length);
        }
    }
    return message;
}

/* The ranges that branches are told by, numbered as in batch.proto. Counts are in the units of the wire. */
static CountRow *anchors_new(const Pb__Rows *ranges, size_t *length)
{
    *length = 1 + (ranges ? ranges->n_count : 0);
    CountRow *anchors = g_new(CountRow, *length);
    anchors[0] = (CountRow){0};
    for (size_t i = 1; i < *length; i++) {
        uint64_t from = anchors[i - 1].from + ranges->from_step[i - 1];
        anchors[i] = (CountRow){from, from + ranges->to_offset[i - 1], ranges->count[i - 1], 0};
    }
    return anchors;
}

/* The last anchor that starts at or before address. */
static size_t anchor_before(const CountRow *anchors, size_t length, uint64_t address)
{
    size_t low = 0;
    for (; length > 1; length -= length / 2)
        low += anchors[low + length / 2].from <= address ? length / 2 : 0;
    return low;
}

/* Of the anchors that end at address, the one that ran most. With none in reach, it is nearest. */
static size_t anchor_ending_at(const CountRow *anchors, size_t nearest, uint64_t address)
{
    size_t best = nearest;
    for (size_t i = nearest; i > 0 && nearest - i < ANCHOR_REACH; i--) {
        if (anchors[i].to == address && (anchors[best].to != address || anchors[i].count > anchors[best].count))
            best = i;
    }
    return best;
}

static Pb__Branches *branches_to_message(Counts *counts, const Pb__Rows *ranges, Arena *arena)
{
    size_t length, anchor_count, nearest = 0, previous = 0;
    const CountRow *rows = counts_rows(counts, COUNT_BRANCH, &length);
    if (length == 0)
        return NULL;
    g_autofree CountRow *anchors = anchors_new(ranges, &anchor_count);
    Pb__Branches *message = arena_message(arena, &pb__branches__descriptor);
    message->scale = common_divisor(rows, length);
    COLUMN(message, source_step, length), COLUMN(message, from_offset, length), COLUMN(message, count_offset, length);
    COLUMN(message, target_step, length), COLUMN(message, to_offset, length);
    for (const CountRow *row = rows; row < rows + length; row++) {
        while (nearest + 1 < anchor_count && anchors[nearest + 1].from <= row->from)
            nearest++;
        size_t source = anchor_ending_at(anchors, nearest, row->from);
        size_t target = anchor_before(anchors, anchor_count, row->to);
        APPEND(message, source_step, (int32_t)(source - previous));
        APPEND(message, from_offset, (int64_t)(row->from - anchors[source].to));
        APPEND(message, target_step, (int32_t)(target - source));
        APPEND(message, to_offset, (int64_t)(row->to - anchors[target].from));
        APPEND(message, count_offset, (int64_t)(row->count / MAX(message->scale, 1) - anchors[source].count));
        previous = source;
    }
    return message;
}

Pb__Counts *counts_to_message(Counts *counts, Arena *arena)
{
    Pb__Counts *message = arena_message(arena, &pb__counts__descriptor);
    message->ranges = rows_to_message(counts, COUNT_RANGE, arena);
    message->branches = branches_to_message(counts, message->ranges, arena);
    message->points = rows_to_message(counts, COUNT_POINT, arena);
    return message;
}

static bool range_is_possible(const CountRow *row)
{
    return row->from <= row->to && row->to - row->from < COUNT_MAX_RANGE_BYTES && row->to_length >= 1 &&
           row->to_length <= COUNT_MAX_INSTRUCTION_BYTES && row->to <= UINT64_MAX - row->to_length;
}

static bool columns_differ(CountKind kind, GError **error)
{
    return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its %s columns differ in length", kind_names[kind]);
}

/* Sets the row of that index, whose count is in units of scale. */
static inline bool set_row(CountRow *rows, CountKind kind, size_t index, CountRow row, uint64_t scale, GError **error)
{
    const CountRow *last = &rows[index - (index > 0)];
    bool in_order = index == 0 || row.from > last->from || (row.from == last->from && row.to > last->to);
    if (!in_order || !g_uint64_checked_mul(&row.count, row.count, scale) || row.count == 0 ||
        (kind == COUNT_RANGE && !range_is_possible(&row)))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its %s %zu is impossible", kind_names[kind], index);
    rows[index] = row;
    return true;
}

static bool add_rows(Counts *counts, CountKind kind, const Pb__Rows *message, GError **error)
{
    if (!message)
        return true;
    size_t length = message->n_count, lengths = kind == COUNT_RANGE ? length : 0;
    if (message->n_from_step != length || message->n_to_offset != lengths || message->n_to_length != lengths)
        return columns_differ(kind, error);

    CountRow *rows = counts_make_rows(counts, kind, length);
    for (size_t i = 0; i < length; i++) {
        CountRow row = {.from = (i ? rows[i - 1].from : 0) + message->from_step[i], .count = message->count[i]};
        row.to = row.from + (kind == COUNT_RANGE ? message->to_offset[i] : 0);
        row.to_length = kind == COUNT_RANGE ? message->to_length[i] : 0;
        if (!set_row(rows, kind, i, row, message->scale, error))
            return false;
    }
    return true;
}

/* The ranges must have been checked. */
static bool add_branches(Counts *counts, const Pb__Branches *message, const Pb__Rows *ranges, GError **error)
{
    if (!message)
        return true;
    size_t length = message->n_source_step, anchor_count, source = 0;
    if (message->n_from_offset != length || message->n_target_step != length || message->n_to_offset != length ||
        message->n_count_offset != length)
        return columns_differ(COUNT_BRANCH, error);

    g_autofree CountRow *anchors = anchors_new(ranges, &anchor_count);
    CountRow *rows = counts_make_rows(counts, COUNT_BRANCH, length);
    for (size_t i = 0; i < length; i++) {
        source += message->source_step[i];
        size_t target = source + message->target_step[i];
        if (source >= anchor_count || target >= anchor_count)
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its branch %zu names a range that it lacks", i);
        CountRow row = {anchors[source].to + message->from_offset[i], anchors[target].from + message->to_offset[i],
                        anchors[source].count + message->count_offset[i], 0};
        if (!set_row(rows, COUNT_BRANCH, i, row, message->scale, error))
            return false;
    }
    return true;
}

bool counts_add_message(Counts *counts, const Pb__Counts *message, GError **error)
{
    return !message || (add_rows(counts, COUNT_RANGE, message->ranges, error) &&
                        add_branches(counts, message->branches, message->ranges, error) &&
                        add_rows(counts, COUNT_POINT, message->points, error));
}

GBytes *counts_encode(Counts *counts)
{
    g_autoptr(Arena) arena = arena_new();
    return frame_pack(&counts_to_message(counts, arena)->base);
}

Counts *counts_decode(GBytes *bytes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Counts) counts = counts_new();
    const Pb__Counts *message = frame_unpack(bytes, &pb__counts__descriptor, STORED_MAX_BYTES, arena, error);
    if (!message || !counts_add_message(counts, message, error)) {
        g_prefix_error(error, "cannot read stored counts: ");
        return NULL;
    }
    return g_steal_pointer(&counts);
}
