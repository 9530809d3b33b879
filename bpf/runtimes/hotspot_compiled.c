/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Frames of methods that C1 or C2 has compiled, and of the wrappers of native methods. Each has a fixed size, and the
 * caller's rbp below its return address. It is built and removed like this:
 *
 *     push rbp; [mov rbp, rsp;] sub rsp, N      or    sub rsp, N + 8; mov [rsp + N], rbp
 *     add rsp, N; pop rbp                       or    leave
 *     cmp rsp, [r15 + poll]; ja ...; ret        or    cmp [r15 + exception], 0; jne ...; ret
 */
#include "hotspot.h"

typedef enum { FRAME_WHOLE, FRAME_RBP_UNSAVED, FRAME_ONLY_RBP, FRAME_ABSENT } FrameStage;

enum { PUSH_RBP = 0x55, POP_FIRST = 0x58, POP_RBP = 0x5d, RET = 0xc3, LEAVE = 0xc9, JMP = 0xe9, REX_B = 0x41 };
enum {
    ADD_RSP_8 = 0xc48348,
    MOV_RBP_RSP = 0xec8b48,
    STORE_RBP_8 = 0x6c8948,
    STORE_RBP_32 = 0xac8948,
    CMP_RSP_R15_8 = 0x673b49,
    CMP_RSP_R15_32 = 0xa73b49,
    CMP_R15_8 = 0x7f8349,
    CMP_R15_32 = 0x7f8149,
    REPNE_SCAS = 0xaf48f2,
    VZEROUPPER = 0x77f8c5,
};
enum { PROLOGUE_BYTES = 64, MAX_POPS = 16, STACK_ALIGNMENT = 16 };

INLINE FrameStage prologue_stage(Unwinder *u)
{
    u64 start = JVM_STATE(u)->blob.frame_complete - PROLOGUE_BYTES;
    if (u->reg[DWARF_RIP] < start || !read_code_cache(u, start, PROLOGUE_BYTES))
        return FRAME_ABSENT;
    u64 at = u->reg[DWARF_RIP] - start, sub = PROLOGUE_BYTES - 4;
    while (sub && opcode_at(u, sub) != SUB_RSP_8 && opcode_at(u, sub) != SUB_RSP_32)
        sub--;
    if (!sub)
        return FRAME_ABSENT;
    if (at > sub)
        return opcode_at(u, at) == STORE_RBP_8 || opcode_at(u, at) == STORE_RBP_32 ? FRAME_RBP_UNSAVED : FRAME_WHOLE;
    bool follows_push = at == sub && (byte_at(u, at - 1) == PUSH_RBP || opcode_at(u, at - 3) == MOV_RBP_RSP);
    return follows_push || opcode_at(u, at) == MOV_RBP_RSP ? FRAME_ONLY_RBP : FRAME_ABSENT;
}

INLINE FrameStage epilogue_stage(Unwinder *u)
{
    /* After a method's code come stubs, by which the calls that it has made reach the interpreter. */
    u64 blob = JVM_STATE(u)->blob.address;
    if (read_code_cache(u, blob + JVM(u)->stubs, sizeof(u32)) && u->reg[DWARF_RIP] >= blob + READ_FIELD(u32, u, 0))
        return FRAME_ABSENT;
    if (!read_code_cache(u, u->reg[DWARF_RIP] - 1, WORD))
        return FRAME_WHOLE;
    u8 previous = byte_at(u, 0), first = byte_at(u, 1);
    u32 opcode = opcode_at(u, 1);
    if (first == POP_RBP)
        return FRAME_ONLY_RBP;
    bool branches_before_ret = (opcode & 0xf0ff) == 0x800f && byte_at(u, 7) == RET;
    bool checks_exception = previous == LEAVE && (opcode == CMP_R15_8 || opcode == CMP_R15_32);
    bool rethrows = previous == POP_RBP && first == JMP;
    return first == RET || opcode == CMP_RSP_R15_8 || opcode == CMP_RSP_R15_32 || branches_before_ret ||
                   checks_exception || rethrows
               ? FRAME_ABSENT
               : FRAME_WHOLE;
}

/* Code may push arguments or live registers around a call to the JVM or a search of supertypes. This is how many bytes
 * it is about to pop. */
INLINE u32 pushed_bytes(Unwinder *u)
{
    if (!read_code_cache(u, u->reg[DWARF_RIP], PROLOGUE_BYTES))
        return 0;
    u64 at = opcode_at(u, 0) == VZEROUPPER || opcode_at(u, 0) == REPNE_SCAS ? 3 : 0;
    if (u->is_exact && byte_at(u, 0) == CALL)
        at = CALL_BYTES;
    u32 padding = opcode_at(u, at) == ADD_RSP_8 ? byte_at(u, at + 3) : 0, pops = 0;
    at += padding ? 4 : 0;
    for (; pops < MAX_POPS && byte_at(u, at) != POP_RBP; pops++) {
        at += byte_at(u, at) == REX_B;
        if ((byte_at(u, at++) & ~7) != POP_FIRST)
            break;
    }
    return pops ? padding + pops * WORD : 0;
}

/* The JVM deoptimizes a frame by making its callee return to a handler, and keeps the true address in the frame. */
INLINE u64 original_pc(Unwinder *u, u64 sp)
{
    const HotSpotBlob *blob = &JVM_STATE(u)->blob;
    u64 pc = u->reg[DWARF_RIP];
    if (u->is_exact || (pc != blob->deopt_handler && pc != blob->deopt_mh_handler))
        return pc;
    return read_code_cache(u, blob->address + JVM(u)->original_pc, sizeof(u32)) &&
                   unwind_read(u, sp + READ_FIELD(u32, u, 0))
               ? u->word
               : 0;
}

GLOBAL int hotspot_step_compiled(Unwinder *u)
{
    if (!u)
        return WALK_NO_RULE;
    const HotSpotBlob *blob = &JVM_STATE(u)->blob;
    bool in_prologue = u->reg[DWARF_RIP] < blob->frame_complete;
    FrameStage stage = FRAME_WHOLE;
    if (blob->frame_size <= 0)
        stage = FRAME_ABSENT;
    else if (u->is_exact)
        stage = in_prologue ? prologue_stage(u) : epilogue_stage(u);
    u64 sp = u->reg[DWARF_RSP];
    if (stage == FRAME_WHOLE && sp != JVM_STATE(u)->method_sp)
        sp += pushed_bytes(u);

    u64 pc = original_pc(u, sp) - !u->is_exact;
    if (pc - blob->address >= blob->size || !read_code_cache(u, blob->address + JVM(u)->compile_id, sizeof(u32)))
        return WALK_UNREADABLE;
    u32 offset = stage == FRAME_WHOLE && !in_prologue ? pc - blob->code : HOTSPOT_OWN_CODE;
    /* In a stub, the return address is of this same frame. */
    if (stage == FRAME_ABSENT && !in_prologue && unwind_read(u, sp) && u->word - blob->address < blob->size)
        return return_keeping_rbp(u, sp, sp + WORD);
    if (!runtime_record(u, RUNTIME_JAVA, HOTSPOT_DETAIL(HOTSPOT_COMPILED, blob->address),
                        (u64)READ_FIELD(u32, u, 0) << 32 | offset))
        return WALK_TOO_DEEP;

    u64 caller_sp = sp + (stage == FRAME_ABSENT ? WORD : stage == FRAME_ONLY_RBP ? TWO_WORDS : blob->frame_size);
    if (stage == FRAME_WHOLE && sp % STACK_ALIGNMENT)
        return WALK_NO_RULE;
    if (stage == FRAME_ABSENT || stage == FRAME_RBP_UNSAVED)
        return return_keeping_rbp(u, caller_sp - WORD, caller_sp);
    return return_restoring_rbp(u, caller_sp - TWO_WORDS, caller_sp);
}
