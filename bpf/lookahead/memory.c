/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#include "memory.h"

#ifdef __bpf__
#include "../thread.h"
#endif

/* The table is at most a sixteenth full, so a longer search practically never happens. */
enum { MAX_PROBES = 32 };

/* A store through one mapping would change another, behind the back of our copies. */
GLOBAL int memory_newest_region_is_alias(const Space *space)
{
    if (!space)
        return false;
    const Region *newest = &space->regions[wrap(space->count - 1, SPACE_MAX_REGIONS)];
    const u32 writes_through = REGION_SHARED | REGION_WRITE;
    for (u32 i = 0; newest->backing && i < SPACE_MAX_REGIONS && i + 1 < space->count; i++) {
        const Region *other = &space->regions[i];
        if (other->backing == newest->backing &&
            ((other->flags & writes_through) == writes_through || (newest->flags & writes_through) == writes_through))
            return true;
    }
    return false;
}

/* Takes what space_find returned, and ends the trace unless it may use that region. */
INLINE bool admit_region(Machine *m, int index)
{
    if (index < 0) {
        machine_stop(m, index == SPACE_FULL ? END_COMPLETE : END_MAPPINGS_CHANGING);
    } else if (m->space.regions[wrap(index, SPACE_MAX_REGIONS)].flags & REGION_DEVICE) {
        m->end = END_DEVICE_MEMORY;
    } else if (m->space.count != m->admitted_regions) {
        m->admitted_regions = m->space.count;
        m->budget -= COST_REGION;
        if (memory_newest_region_is_alias(&m->space))
            machine_stop(m, END_ALIASED_MEMORY);
    }
    return !m->end;
}

GLOBAL int memory_find_region(Machine *m, u64 address)
{
    if (!m)
        return -1;
    int index = space_find(&m->space, address);
    return admit_region(m, index) ? index : -1;
}

/* The only place where the thread's memory is read. */
INLINE bool line_fill(Machine *m, Line *line, u64 address)
{
    int index = space_find(&m->space, address);
    if (!admit_region(m, index))
        return false;
    u32 flags = m->space.regions[wrap(index, SPACE_MAX_REGIONS)].flags;
    if (!(flags & REGION_READ))
        return machine_stop(m, END_FAULT);
    /* Another thread may have put a device where the region was. */
    if (!space_is_steady(&m->space))
        return machine_stop(m, END_MAPPINGS_CHANGING);

    bool known = !(flags & REGION_OPAQUE) && thread_read(line->value, LINE_BYTES, address);
    m->budget -= known ? COST_LINE : COST_FAULT;
    for (int word = 0; word < LINE_BYTES / 8; word++)
        ((unaligned_u64 *)line->unknown)[word] = known ? 0 : ~0ULL;
    line->address = address;
    line->writable = flags & REGION_WRITE;
    return true;
}

/* The slot that has this line, or the free one where it belongs; -1 if there is neither. */
INLINE int try_slot(const Machine *m, u64 address, u32 probe)
{
    u32 slot = (u32)wrap(line_slot(address) + probe, LINE_SLOTS), number = m->line_slots[slot];
    const Line *line = &m->lines[wrap(number, MAX_LINES)];
    return number >= m->line_count || line->slot != slot || line->address == address ? (int)slot : -1;
}

GLOBAL int memory_search_slots(const Machine *m, u64 address)
{
    int slot = -1;
    for (u32 probe = 1; m && slot < 0 && probe < MAX_PROBES; probe++)
        slot = try_slot(m, address, probe);
    return slot;
}

GLOBAL int memory_find_line(Machine *m, u64 address)
{
    if (!m)
        return -1;
    address -= address % LINE_BYTES;
    int slot = try_slot(m, address, 0);
    if (slot < 0)
        slot = memory_search_slots(m, address);
    u16 *entry = &m->line_slots[wrap(slot, LINE_SLOTS)];
    if (*entry < m->line_count && m->lines[wrap(*entry, MAX_LINES)].address == address)
        return *entry;
    if (slot < 0 || m->line_count >= MAX_LINES) {
        machine_stop(m, END_COMPLETE);
        return -1;
    }
    Line *line = &m->lines[wrap(m->line_count, MAX_LINES)];
    if (!line_fill(m, line, address))
        return -1;
    line->slot = slot;
    *entry = m->line_count;
    return (int)m->line_count++;
}

INLINE u32 bytes_left_in_line(u64 address)
{
    return LINE_BYTES - address % LINE_BYTES;
}

GLOBAL int memory_load_straddling(Machine *m, u64 address)
{
    if (!m)
        return 0;
    u32 first = bytes_left_in_line(address);
    m->straddling = line_read(&m->lines[wrap(memory_find_line(m, address), MAX_LINES)], address);
    Word rest = line_read(&m->lines[wrap(memory_find_line(m, address + first), MAX_LINES)], 0);
    m->straddling.value = (m->straddling.value & size_mask(first)) | rest.value << (first * 8 & 63);
    m->straddling.unknown = (m->straddling.unknown & size_mask(first)) | rest.unknown << (first * 8 & 63);
    return 0;
}

INLINE void store_in_line(Machine *m, u64 address, u32 size)
{
    Line *line = &m->lines[wrap(memory_find_line(m, address), MAX_LINES)];
    if (m->end || !line->writable)
        machine_stop(m, END_FAULT);
    else
        line_write(line, address, size, m->straddling);
}

GLOBAL int memory_store_straddling(Machine *m, u64 address, u32 size)
{
    if (!m)
        return 0;
    /* What spills over lands in the line's spare bytes. */
    store_in_line(m, address, size);
    u32 first = bytes_left_in_line(address);
    m->straddling.value >>= first * 8 & 63;
    m->straddling.unknown >>= first * 8 & 63;
    store_in_line(m, address + first, size - first);
    return 0;
}
