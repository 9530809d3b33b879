/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's side of space.h. */
#pragma once

#include "kernel.h"
#include "space.h"

/* Starts a sample of the current task. */
int space_begin(Space *space);

/* The current process's pid as the sampler sees it, or 0. */
u32 files_visible_pid(void);

/* 0 if the address is not in executable code. */
Location space_locate(Space *space, u64 address);

/* Searches some more of the process's mappings for a device, if they have changed, and withdraws look-ahead on
 * finding one. */
int space_vet(Space *space, ProcessState *process);
