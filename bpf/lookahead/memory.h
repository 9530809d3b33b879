/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The thread's memory as the trace sees it: each line is copied on first use, and only the copy is ever written. */
#pragma once

#include "machine.h"

/* The index in m->space.regions of the one that holds address, or -1 if the trace has ended instead. */
int memory_find_region(Machine *m, u64 address);

/* The index of the line that holds address, or -1 if the trace has ended instead. */
int memory_find_line(Machine *m, u64 address);

/* For an access that straddles two lines. Its value is in m->straddling. */
int memory_load_straddling(Machine *m, u64 address);
int memory_store_straddling(Machine *m, u64 address, u32 size);

INLINE u64 line_slot(u64 address)
{
    return address / LINE_BYTES * 0x9e3779b97f4a7c15 >> 40;
}

/* The line that holds all of the access, or NULL. If the trace has ended, it is any line. */
INLINE Line *line_holding(Machine *m, u64 address, u32 size)
{
    u32 number = m->line_slots[wrap(line_slot(address), LINE_SLOTS)];
    Line *line = &m->lines[wrap(number, MAX_LINES)];
    if (number < m->line_count && address - line->address <= LINE_BYTES - size)
        return line;
    return address % LINE_BYTES + size > LINE_BYTES ? NULL : &m->lines[wrap(memory_find_line(m, address), MAX_LINES)];
}

INLINE Word line_read(const Line *line, u64 address)
{
    u64 offset = wrap(address, LINE_BYTES);
    return (Word){*(const unaligned_u64 *)(line->value + offset), *(const unaligned_u64 *)(line->unknown + offset)};
}

INLINE void line_write(Line *line, u64 address, u32 size, Word word)
{
    u64 offset = wrap(address, LINE_BYTES);
    word = word_select((Word){size_mask(size), 0}, word, line_read(line, address));
    *(unaligned_u64 *)(line->value + offset) = word.value;
    *(unaligned_u64 *)(line->unknown + offset) = word.unknown;
}

/* size is 1 to 8. The bytes above it are not cleared. */
INLINE Word memory_load(Machine *m, u64 address, u32 size)
{
    const Line *line = line_holding(m, address, size);
    if (line)
        return line_read(line, address);
    memory_load_straddling(m, address);
    return m->straddling;
}

INLINE void memory_store(Machine *m, u64 address, u32 size, Word word)
{
    Line *line = line_holding(m, address, size);
    if (!line) {
        m->straddling = word;
        memory_store_straddling(m, address, size);
    } else if (RARELY(!line->writable)) {
        machine_stop(m, END_FAULT);
    } else {
        line_write(line, address, size, word);
    }
}
