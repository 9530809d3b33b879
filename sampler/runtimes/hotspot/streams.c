#include "sampler/runtimes/hotspot/streams.h"

enum { MAX_BYTES = 5, DIGIT_BITS = 6, FIRST_CONTINUING_BYTE = 192, FIRST_VERSION_WITHOUT_ZEROS = 20, LONG_STEP = 0xff };

bool jvm_stream_number(Cursor *stream, uint32_t version, uint32_t *number)
{
    uint8_t least = version >= FIRST_VERSION_WITHOUT_ZEROS, byte = FIRST_CONTINUING_BYTE;
    *number = 0;
    for (int i = 0; i < MAX_BYTES && byte >= FIRST_CONTINUING_BYTE; i++) {
        if (!cursor_u8(stream, &byte, NULL) || byte < least)
            return false;
        *number += (uint32_t)(byte - least) << DIGIT_BITS * i;
    }
    return true;
}

/* The sign is the lowest bit. */
static bool add_signed(Cursor *stream, uint32_t version, uint32_t *sum)
{
    uint32_t number;
    if (!jvm_stream_number(stream, version, &number))
        return false;
    *sum += number >> 1 ^ -(number & 1);
    return true;
}

uint32_t jvm_stream_line(Cursor *table, uint32_t version, uint32_t bytecode_index)
{
    uint32_t index = 0, line = 0, best_index = 0, best_line = 0;
    for (uint8_t step; cursor_u8(table, &step, NULL) && step;) {
        if (step != LONG_STEP) {
            index += step >> 3;
            line += step & 7;
        } else if (!add_signed(table, version, &index) || !add_signed(table, version, &line)) {
            return 0;
        }
        /* The rows are in any order. Like the JVM, take the first that is exact, or else the last of the nearest. */
        bool has_exact = best_line && best_index == bytecode_index;
        if (!has_exact && index <= bytecode_index && index >= best_index) {
            best_index = index;
            best_line = line;
        }
    }
    return best_line;
}
