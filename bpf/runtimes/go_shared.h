/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What both halves of the Go module know. */
#pragma once

#include <linux/types.h>

/* The functions of runtime/asm_amd64.s that move between a goroutine's stack and its thread's. */
typedef enum { GO_SYSTEMSTACK, GO_ASMCGOCALL, GO_CGOCALLBACK, GO_MORESTACK, GO_SWITCHES } GoSwitch;

typedef struct {
    struct {
        __u32 offset, size; /* in the file */
    } switches[GO_SWITCHES];
    __u32 is_frameless; /* as before Go 1.21, systemstack and asmcgocall do not push rbp */
} GoFacts;
