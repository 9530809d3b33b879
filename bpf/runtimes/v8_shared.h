/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the two halves of the Node.js module both know. A frame's value is the address of a SharedFunctionInfo, V8's
 * record of a function's source, and its detail is that record's fingerprint. */
#pragma once

#include <linux/types.h>

/* Values that are no address. */
enum { V8_FRAME_UNREADABLE, V8_FRAME_REGEXP, V8_FRAME_WASM };

/* A pointer to an object is its address plus this, and its first word points to its map. */
enum { V8_TAG = 1, V8_MAP_TYPE = 12, V8_SHARED_BYTES = 64 };

/* Offsets in bytes, and type numbers. */
typedef struct {
    __s32 function_shared;
    __s32 shared_name, shared_script, shared_flags; /* the function's number in its script follows the flags */
    __s32 shared_type;
    __s32 regexp_frame, wasm_frame;
} V8Facts;

/* The collector moves objects and reuses their places, so an address alone does not tell one function from another. */
static inline __u64 v8_fingerprint(__u64 name, __u64 script, __u32 number)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    return ((name * odd + script) * odd + number) * odd >> 8;
}
