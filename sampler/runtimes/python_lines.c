/* CPython describes these formats in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "sampler/runtimes/python.h"

enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_NO_LINE = 15, STARTS_ENTRY = 0x80, GOES_ON = 0x40 };
enum { NO_LINE_3_10 = -128 };

/* Six bits a byte, least significant first, and the sign in the lowest bit. */
static uint32_t read_change(Cursor *table)
{
    uint32_t value = 0;
    uint8_t byte = GOES_ON;
    for (unsigned shift = 0; byte & GOES_ON && shift < 32 && cursor_u8(table, &byte, NULL); shift += 6)
        value |= (uint32_t)(byte & (GOES_ON - 1)) << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry's first byte holds its form and how many instructions it covers. Its other bytes have the top bit clear. */
uint32_t python_line(Cursor table, uint32_t first_line, uint32_t index)
{
    uint32_t line = first_line;
    uint64_t covered = 0;
    for (uint8_t byte; cursor_u8(&table, &byte, NULL);) {
        if (!(byte & STARTS_ENTRY))
            continue;
        unsigned form = byte >> 3 & 15;
        if (form >= FORM_SAME_LINE && form != FORM_NO_LINE)
            line += form >= FORM_NO_COLUMNS ? read_change(&table) : form - FORM_SAME_LINE;
        covered += (byte & 7) + 1;
        if (covered > index)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

/* Pairs of a length in bytes and a change of line. */
uint32_t python_line_3_10(Cursor table, uint32_t first_line, uint32_t index)
{
    uint32_t line = first_line;
    uint64_t covered = 0;
    for (uint8_t length, change; cursor_u8(&table, &length, NULL) && cursor_u8(&table, &change, NULL);) {
        bool has_line = (int8_t)change != NO_LINE_3_10;
        line += has_line ? (uint32_t)(int8_t)change : 0;
        covered += length;
        if (covered > (uint64_t)index * PY_INSTRUCTION_BYTES)
            return has_line ? line : 0;
    }
    return 0;
}
