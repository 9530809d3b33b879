/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A private copy of a thread, which look-ahead runs forward. Stores go to private copies of memory lines.
 *
 * Each bit of each value is either known or unknown. The trace ends when an unknown bit would decide a branch or
 * the place of a store, so what it records is what the thread is about to do. */
#pragma once

#include "../space.h"
#include "instruction.h"

typedef struct {
    u64 value;
    u64 unknown; /* the bits of value that mean nothing */
} Word;

enum { VECTOR_BYTES = 64, VECTOR_WORDS = 8, VECTOR_REGS = 32 };

typedef struct {
    u64 value[VECTOR_WORDS], unknown[VECTOR_WORDS];
} Vector;

enum { LINE_BYTES = 256, MAX_LINES = 256, LINE_SLOTS = 4096, CACHED_INSTRUCTIONS = 65536 };

typedef struct {
    u64 address;
    u32 slot;
    u32 writable;
    u8 value[LINE_BYTES + 8], unknown[LINE_BYTES + 8];
} Line;

/* What each kind of work takes from a trace's budget. One unit is the time to emulate one plain instruction. */
enum {
    COST_RARE = 3,
    COST_VECTOR = 6,
    COST_ELEMENT = 2,
    COST_DECODE = 20,
    COST_LINE = 18,
    COST_REGION = 36,
    COST_FAULT = 120
};

/* The bits of MXCSR that change results: rounding, flushing to zero and the exception masks. */
enum { FLOAT_MODE_BITS = 0xffc0, FLOAT_MODE_DEFAULT = 0x1f80 };

/* The parts of an instruction's encoding, while it is being decoded. */
typedef struct {
    u8 bytes[32];
    u8 at;
    u8 encoding; /* ENCODING_* */
    u8 map, opcode;
    u8 prefix; /* PREFIX_*: the one that selects among instructions */
    u8 operand_16, has_rex, w;
    u8 reg, rm, index, vvvv; /* register numbers, their high bits first */
    u8 rm_high;              /* EVEX's fifth bit of a vector register in rm */
    u8 mod, vector_bytes, mask, zeroing, broadcast, access, unsupported;
} __attribute__((aligned(8))) Encoded;

typedef struct {
    Word reg[SCALAR_REGS];
    u32 flags, unknown_flags;
    u64 parity_of; /* PF is worked out from this result when it is asked for */
    u64 fs_base;
    u8 direction;      /* DF */
    u8 odd_float_mode; /* MXCSR may differ from its default, so only exact results are known */
    u8 end;            /* TraceEnd */
    s32 budget;
    u32 deadline;

    /* The executable region that holds the instruction pointer. */
    struct {
        u64 start, size;
        Location file;
        u64 volatile_bit; /* set in the cache key of code that may differ from its file, so that it never matches */
        u32 bias;         /* from address to file offset */
    } code;
    Location last; /* the last instruction that ran; 0 after a taken branch */
    u32 slot;      /* in cache, of the next instruction */
    u64 claimed;   /* a CPU is using this machine */

    /* The running instruction. */
    u64 address, address_unknown;
    Word result, straddling;
    Vector in_memory, left, right, third, out;
    Encoded encoded;

    u32 written_vectors; /* a bit for each; the others are unknown, since BPF cannot read them */
    u32 line_count, admitted_regions;
    Vector vectors[VECTOR_REGS];
    Space space;
    SampleRecord record;
    u16 line_slots[LINE_SLOTS]; /* an open hash table of indexes into lines; needs no clearing */
    Line lines[MAX_LINES];
    Instruction cache[CACHED_INSTRUCTIONS]; /* outlives the trace */
} Machine;

/* Forgets the last trace. The caller sets the general registers, REG_IP, fs_base, odd_float_mode and space. */
int lookahead_reset(Machine *m, u64 eflags);
/* Runs until the trace ends, the budget is spent or clock_ns() passes the deadline. Leaves the trace in record. */
int lookahead_run(Machine *m, int budget, u32 deadline);

/* Ends the trace, keeping the first reason. Returns 0, so that a failing function can return it. */
INLINE int machine_stop(Machine *m, TraceEnd end)
{
    if (!m->end)
        m->end = end;
    return 0;
}

INLINE Word *machine_reg(Machine *m, u32 number)
{
    return &m->reg[wrap(number, SCALAR_REGS)];
}

/* How far to shift a value of size bytes to bring it to the top of a word. */
INLINE u32 top_shift(u32 size)
{
    return -size * 8 & 63;
}

INLINE u64 size_mask(u32 size)
{
    return ~0ULL >> top_shift(size);
}

INLINE s64 sign_extend(u64 value, u32 size)
{
    return (s64)(value << top_shift(size)) >> top_shift(size);
}

/* These avoid branches, which cost both the CPU and the verifier; BPF has no instruction that sets from a test. */
INLINE u64 is_nonzero(u64 value)
{
    u64 negated = -value;
    __asm__("" : "+r"(negated));
    return (value | negated) >> 63;
}

INLINE u64 all_if_any(u64 value)
{
    return -is_nonzero(value);
}

INLINE Word word_cut(Word word, u32 size)
{
    return (Word){word.value & size_mask(size), word.unknown & size_mask(size)};
}

/* As the CPU does it: a 32-bit write clears the upper half, and narrower ones keep the rest. */
INLINE void word_assign(Word *to, Word from, u32 size)
{
    u64 mask = size_mask(size), kept = ~mask & (u64)(((s64)size - 4) >> 63);
    to->value = (to->value & kept) | (from.value & mask);
    to->unknown = (to->unknown & kept) | (from.unknown & mask);
}

INLINE Word word_and(Word a, Word b)
{
    u64 either = a.unknown | b.unknown;
    return (Word){a.value & b.value, either & (a.value | a.unknown) & (b.value | b.unknown)};
}

INLINE Word word_or(Word a, Word b)
{
    u64 either = a.unknown | b.unknown;
    return (Word){a.value | b.value, either & (~a.value | a.unknown) & (~b.value | b.unknown)};
}

INLINE Word word_not(Word a)
{
    return (Word){~a.value, a.unknown};
}

INLINE Word word_xor(Word a, Word b)
{
    return (Word){a.value ^ b.value, a.unknown | b.unknown};
}

/* Takes a's bits where choice has ones, and b's elsewhere. */
INLINE Word word_select(Word choice, Word a, Word b)
{
    return (Word){(a.value & choice.value) | (b.value & ~choice.value),
                  (a.unknown & choice.value) | (b.unknown & ~choice.value) | choice.unknown};
}
