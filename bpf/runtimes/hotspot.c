/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds out what kind of HotSpot's code a frame is in. Nothing is remembered between samples: code that a thread is in
 * cannot be freed, so what the JVM says of it at that moment is true. */
#include "hotspot.h"

enum { FREE_SEGMENT = 0xff, MAX_HOPS = 64, YOUNG_NAMING_SHIFT = 25 };

/* The address of the blob that holds pc, or 0. */
INLINE u64 follow_segment_map(Unwinder *u, u64 pc)
{
    const HotSpotFacts *jvm = JVM(u);
    const HotSpotHeap *heap = jvm->heaps;
    for (int i = 1; i < HOTSPOT_MAX_HEAPS; i++)
        heap = pc - jvm->heaps[i].start < jvm->heaps[i].size ? &jvm->heaps[i] : heap;
    u64 segment = (pc - heap->start) >> jvm->segment_shift;
    for (int hops = 0; hops < MAX_HOPS && read_code_cache(u, heap->segment_map + segment, 1); hops++) {
        u8 back = u->runtime.read.bytes[0];
        if (!back)
            return heap->start + (segment << jvm->segment_shift) + jvm->block_size;
        if (back == FREE_SEGMENT)
            break;
        segment -= back;
    }
    return 0;
}

/* The low half of an address is enough to give its offset. */
INLINE u64 address_in_blob(Unwinder *u, u64 blob, u32 field)
{
    return blob + (u32)(READ_FIELD(u32, u, field) - (JVM(u)->blobs_hold_offsets ? 0 : blob));
}

GLOBAL int hotspot_find_blob(Unwinder *u)
{
    if (!u)
        return false;
    const HotSpotFacts *jvm = JVM(u);
    HotSpotBlob *blob = &JVM_STATE(u)->blob;
    blob->address = follow_segment_map(u, u->reg[DWARF_RIP]);
    if (!blob->address || !read_code_cache(u, blob->address, jvm->blob_front_size))
        return false;
    blob->size = READ_FIELD(u32, u, jvm->blob_size);
    blob->name = READ_FIELD(u64, u, jvm->blob_name);
    blob->code = address_in_blob(u, blob->address, jvm->code_begin);
    blob->frame_size = (s64)READ_FIELD(s32, u, jvm->frame_size) * WORD;
    /* These two have 16 bits in some versions, and need no more in any. */
    blob->frame_complete = blob->code + READ_FIELD(s16, u, jvm->frame_complete);
    blob->is_method = READ_FIELD(u16, u, jvm->header_size) == jvm->nmethod_size;
    blob->deopt_handler = address_in_blob(u, blob->address, jvm->deopt_handler);
    blob->deopt_mh_handler = address_in_blob(u, blob->address, jvm->deopt_mh_handler);
    return u->reg[DWARF_RIP] - blob->address < blob->size;
}

GLOBAL int hotspot_step(Unwinder *u)
{
    if (!u || !is_generated(JVM(u), u->reg[DWARF_RIP]))
        return WALK_NATIVE;
    const HotSpotFacts *jvm = JVM(u);
    /* Names go with the process, and most that end at all end soon. */
    if (!u->runtime.frames && u->record.time_ns < jvm->young_until_ns)
        runtime_hurry(hash_in(RUNTIME_JAVA, u->record.time_ns >> YOUNG_NAMING_SHIFT));
    if (!(u->known >> DWARF_RBP & 1))
        u->reg[DWARF_RBP] = 0;

    if (u->reg[DWARF_RIP] == jvm->call_stub_return)
        return runtime_follow_frame_pointer(u);
    int end;
    if (u->reg[DWARF_RIP] - jvm->interpreter < jvm->interpreter_size)
        end = hotspot_step_interpreted(u);
    else if (!hotspot_find_blob(u))
        return WALK_NO_RULE;
    else if (JVM_STATE(u)->blob.is_method)
        end = hotspot_step_compiled(u);
    else
        return hotspot_step_stub(u);
    JVM_STATE(u)->method_sp = u->reg[DWARF_RSP];
    return end;
}
