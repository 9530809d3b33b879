/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* All that differs between the kernel and the host, where the tests compile the same emulator.
 *
 * Functions that are not static are verified once each, with no knowledge of their callers. That keeps verification
 * quick, and is why they test pointers for NULL, mask every index, and return a number even when there is none.
 * Linux 6.1 allows calls eight deep, with 512 bytes of stack among them, which decides much of what is inlined.
 * In a tracepoint's program it takes a pointer to a struct with no tag for the context, so some structs have tags. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s8 s8;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __attribute__((noinline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* A step returns non-zero to leave the loop. */
typedef long LoopStep(u64 index, void *context);

#ifdef __bpf__

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The verifier allows unaligned access on x86, where the compiler would read byte by byte. */
typedef u64 __attribute__((may_alias)) unaligned_u64;

/* It wraps around every four seconds. */
#define clock_ns() ((u32)bpf_ktime_get_ns())
/* The context must be on the stack. */
#define repeat(count, step, context) bpf_loop(count, step, context, 0)

#else

typedef u64 __attribute__((may_alias, aligned(1))) unaligned_u64;

bool thread_read(void *to, u32 size, u64 address);
#define clock_ns() 0U

INLINE void repeat(u32 count, LoopStep *step, void *context)
{
    for (u32 index = 0; index < count && !step(index, context); index++) {
    }
}

#endif

/* index modulo a power of two, in a way that the compiler cannot prove needless and hide from the verifier. */
INLINE u64 wrap(u64 index, u64 size)
{
    __asm__ volatile("" : "+r"(index));
    return index & (size - 1);
}

INLINE u64 hash_in(u64 hash, u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}
