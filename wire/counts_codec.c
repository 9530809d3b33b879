#include "wire/counts_codec.h"

/* About 80 million rows: far more than the branches of any binary. */
enum { STORED_MAX_BYTES = 1 << 30 };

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
    message->n_from_step = message->n_count = length;
    message->n_to_offset = kind == COUNT_POINT ? 0 : length;
    message->n_to_length = kind == COUNT_RANGE ? length : 0;
    message->from_step = arena_array(arena, length, sizeof(uint64_t));
    message->to_offset = arena_array(arena, length, sizeof(int64_t));
    message->to_length = arena_array(arena, length, sizeof(uint32_t));
    message->count = arena_array(arena, length, sizeof(uint64_t));
    for (size_t i = 0; i < length; i++) {
        message->from_step[i] = rows[i].from - (i ? rows[i - 1].from : 0);
        message->to_offset[i] = (int64_t)(rows[i].to - rows[i].from);
        message->to_length[i] = rows[i].to_length;
        message->count[i] = rows[i].count / MAX(message->scale, 1);
    }
    return message;
}

Pb__Counts *counts_to_message(Counts *counts, Arena *arena)
{
    Pb__Counts *message = arena_message(arena, &pb__counts__descriptor);
    message->ranges = rows_to_message(counts, COUNT_RANGE, arena);
    message->branches = rows_to_message(counts, COUNT_BRANCH, arena);
    message->points = rows_to_message(counts, COUNT_POINT, arena);
    return message;
}

static bool range_is_possible(const CountRow *row)
{
    return row->from <= row->to && row->to - row->from < COUNT_MAX_RANGE_BYTES && row->to_length >= 1 &&
           row->to_length <= COUNT_MAX_INSTRUCTION_BYTES && row->to <= UINT64_MAX - row->to_length;
}

static bool add_rows(Counts *counts, CountKind kind, const Pb__Rows *message, GError **error)
{
    if (!message)
        return true;
    size_t length = message->n_count;
    if (message->n_from_step != length || message->n_to_offset != (kind == COUNT_POINT ? 0 : length) ||
        message->n_to_length != (kind == COUNT_RANGE ? length : 0))
        return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its %s columns differ in length", kind_names[kind]);

    CountRow row = {0};
    for (size_t i = 0; i < length; i++) {
        CountRow last = row;
        row.from += message->from_step[i];
        row.to = row.from + (kind == COUNT_POINT ? 0 : (uint64_t)message->to_offset[i]);
        row.to_length = kind == COUNT_RANGE ? message->to_length[i] : 0;
        bool in_order = i == 0 || row.from > last.from || (row.from == last.from && row.to > last.to);
        if (!in_order || !g_uint64_checked_mul(&row.count, message->count[i], message->scale) || row.count == 0 ||
            (kind == COUNT_RANGE && !range_is_possible(&row)))
            return error_fail(error, ANNEAL_ERROR_INVALID, NULL, "its %s %zu is impossible", kind_names[kind], i);
        counts_add(counts, kind, row);
    }
    return true;
}

bool counts_add_message(Counts *counts, const Pb__Counts *message, GError **error)
{
    return !message || (add_rows(counts, COUNT_RANGE, message->ranges, error) &&
                        add_rows(counts, COUNT_BRANCH, message->branches, error) &&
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
