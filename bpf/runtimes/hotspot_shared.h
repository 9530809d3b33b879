/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What both halves of the module for HotSpot, the JVM, know. */
#pragma once

#include <linux/types.h>

enum { HOTSPOT_MAX_HEAPS = 3 };

/* A part of the code cache. Its map has a byte for each segment: 0 where a block starts, and otherwise how many
 * segments to go back. */
typedef struct {
    __u64 start, size, segment_map;
} HotSpotHeap;

typedef struct {
    HotSpotHeap heaps[HOTSPOT_MAX_HEAPS];
    __u64 interpreter, interpreter_size;
    __u64 call_stub_return; /* where Java returns to when native code has called it */
    __u64 young_until_ns;
    __u32 segment_shift;
    __u32 blobs_hold_offsets; /* code_begin and the deoptimization handlers are offsets in the blob, not addresses */

    /* Sizes of the JVM's types. A blob's front holds all of its fields down to deopt_mh_handler. */
    __u32 block_size, blob_front_size, nmethod_size, const_method_size, pool_size;

    /* Offsets of fields: in a CodeBlob, and in the nmethod that extends it, */
    __u32 blob_name, blob_size, header_size, frame_complete, frame_size, code_begin;
    __u32 deopt_handler, deopt_mh_handler, compile_id, stubs, original_pc;
    /* and on the way from a Method to its names. */
    __u32 const_method, pool, code_size, name_index, pool_holder, class_name;
} HotSpotFacts;

/* A frame's detail is one of these kinds above an address. */
typedef enum {
    HOTSPOT_INTERPRETED, /* a Method; the value is its fingerprint plus the bytecode's index */
    HOTSPOT_COMPILED, /* an nmethod; the value is its compile id, which is never reused, above an offset in its code */
    HOTSPOT_STUB,     /* the blob's name */
} HotSpotFrameKind;

#define HOTSPOT_ADDRESS_MASK ((1ULL << 48) - 1)
#define HOTSPOT_DETAIL(kind, address) ((__u64)(kind) << 48 | ((address) & HOTSPOT_ADDRESS_MASK))
#define HOTSPOT_INDEX_MASK 0xffffULL
/* The offset for a prologue or an epilogue, where nothing is inlined. */
#define HOTSPOT_OWN_CODE 0xffffffffU

/* A Symbol's first word is a reference count, 16 random bits, the length and two characters. */
typedef struct {
    __u64 address, first_word;
} HotSpotSymbol;

/* Tells a Method from one that takes its address after its class is unloaded or redefined. */
static inline __attribute__((always_inline)) __u64 hotspot_fingerprint(__u64 method, __u64 code_size,
                                                                       HotSpotSymbol name, HotSpotSymbol class_name)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    __u64 hash = (method ^ code_size << 48) * odd;
    hash = (hash ^ hash >> 32 ^ name.address) * odd;
    hash = (hash ^ hash >> 32 ^ name.first_word >> 16) * odd;
    hash = (hash ^ hash >> 32 ^ class_name.address) * odd;
    hash = (hash ^ hash >> 32 ^ class_name.first_word >> 16) * odd;
    return hash & ~HOTSPOT_INDEX_MASK;
}

_Static_assert(sizeof(HotSpotFacts) == 200, "no hidden padding");
