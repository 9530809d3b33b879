/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The registers of the code that a perf event interrupted. */
#pragma once

#include "kernel.h"

#ifdef __aarch64__

/* Only the timer's program is loaded here. The others are compiled all the same, so they need x86-64's names. */
struct bpf_perf_event_data {
    union {
        struct {
            u64 x[31], sp, pc, pstate;
        } arm;
        struct {
            u64 rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, rip, cs, eflags;
        } regs;
    };
};

enum { PSTATE_32_BIT = 0x10 };

#define interrupted_address(ctx) ((ctx)->arm.pc)
#define interrupted_32_bit_code(ctx) (*(volatile u64 *)&(ctx)->arm.pstate & PSTATE_32_BIT)

#else

#include <asm/ptrace.h>
#include <linux/bpf_perf_event.h>

#define interrupted_address(ctx) ((ctx)->regs.rip)
#define interrupted_32_bit_code(ctx) ((u16)(ctx)->regs.cs != USER_64_BIT_SEGMENT)

#endif
