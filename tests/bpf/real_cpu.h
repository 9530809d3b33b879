/* Runs one instruction on the real CPU, in a traced child that shares two pages with us. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum { CPU_PAGE_BYTES = 4096, CPU_DATA_BYTES = 1024 };

typedef struct {
    struct user_regs_struct regs;
    uint64_t vectors[32][8], masks[8];
    uint32_t mxcsr;
    uint8_t data[CPU_DATA_BYTES];
} CpuState;

typedef struct {
    pid_t child;
    uint8_t *code, *data; /* below 4 GiB, at the same addresses in the child */
    struct user_regs_struct first_regs;
    unsigned vector_count, vector_words; /* what this CPU has */
    uint8_t xsave[16384] __attribute__((aligned(64)));
    size_t xsave_size;
} RealCpu;

void real_cpu_start(RealCpu *cpu);
void real_cpu_stop(const RealCpu *cpu);
/* Runs the instruction at state->regs.rip and updates the state. Returns 0, or the signal that it raised. */
int real_cpu_step(RealCpu *cpu, CpuState *state, bool repeats);
