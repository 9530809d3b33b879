#include "wire/fields.h"

#include <inttypes.h>
#include <string.h>

#include "wire/batch.h"

bool check_limit(const char *what, uint64_t value, uint64_t limit, GError **error)
{
    return value <= limit || error_fail(error, ANNEAL_ERROR_TOO_LARGE, NULL,
                                        "it has %" PRIu64 " %s, past the limit of %" PRIu64, value, what, limit);
}

bool check_text(const char *text, GError **error)
{
    return check_limit("bytes in one string", strlen(text), BATCH_MAX_TEXT, error) &&
           (g_utf8_validate(text, -1, NULL) || error_fail(error, ANNEAL_ERROR_INVALID, NULL, "a string is not UTF-8"));
}

Pb__Tally **tally_to_message(const GArray *tally, size_t *length, Arena *arena)
{
    Pb__Tally **lines = arena_array(arena, *length = tally->len, sizeof(void *));
    for (guint i = 0; i < tally->len; i++) {
        lines[i] = arena_message(arena, &pb__tally__descriptor);
        lines[i]->reason = g_array_index(tally, Tally, i).reason;
        lines[i]->count = g_array_index(tally, Tally, i).count;
    }
    return lines;
}

bool read_tally(GArray *tally, Pb__Tally *const *lines, size_t length, GError **error)
{
    if (!check_limit("reasons in one tally", length, BATCH_MAX_LABELS, error))
        return false;
    for (size_t i = 0; i < length; i++) {
        if (!check_text(lines[i]->reason, error) || !check_limit("samples", lines[i]->count, FIELD_MAX_SAMPLES, error))
            return false;
        tally_add(tally, lines[i]->reason, lines[i]->count);
    }
    return true;
}
