/* What the kernel supplies to the emulator, supplied from /proc instead. */
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include "lookahead/machine.h"

/* Makes the emulator see a stopped process, or this one, with the mappings that it has now. */
void host_use_process(pid_t pid);
/* The mapping that holds address, for a test to alter. */
Region *host_region(u64 address);
/* How many times the emulator has read memory in that mapping. */
unsigned host_reads_in(const Region *region);

/* As the kernel program does before a trace. */
void host_reset(Machine *m, const struct user_regs_struct *regs);
/* The run-time address of a location in a trace. */
u64 host_address(Location location);

/* A general register, by its number in instructions. */
unsigned long long *host_register(struct user_regs_struct *regs, unsigned number);
