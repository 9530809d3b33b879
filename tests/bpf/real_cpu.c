#include "real_cpu.h"

#include <cpuid.h>
#include <elf.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Places in the XSAVE area, and the numbers of its components (Intel's manual, volume 1, chapter 13). */
enum { MXCSR_AT = 24, XMM_AT = 160, PRESENT_AT = 512 };
enum { SSE = 1, YMM_HIGH = 2, MASKS = 5, ZMM_HIGH = 6, ZMM_16_UP = 7 };

static size_t component_offset[8];

static uint8_t *shared_page(int protection)
{
    void *page = mmap(NULL, CPU_PAGE_BYTES, protection, MAP_SHARED | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    g_assert(page != MAP_FAILED);
    return page;
}

static void trace(enum __ptrace_request request, const RealCpu *cpu, long address, void *data)
{
    if (ptrace(request, cpu->child, address, data) != 0)
        g_error("ptrace %d: %m", request);
}

void real_cpu_start(RealCpu *cpu)
{
    cpu->code = shared_page(PROT_READ | PROT_WRITE | PROT_EXEC);
    cpu->data = shared_page(PROT_READ | PROT_WRITE);
    cpu->child = fork();
    if (cpu->child == 0) {
        mprotect(cpu->code, CPU_PAGE_BYTES, PROT_READ | PROT_EXEC);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        __asm__ volatile("int3");
        _exit(1);
    }
    waitpid(cpu->child, NULL, 0);
    trace(PTRACE_SETOPTIONS, cpu, 0, (void *)PTRACE_O_EXITKILL);
    trace(PTRACE_GETREGS, cpu, 0, &cpu->first_regs);
    struct iovec area = {cpu->xsave, sizeof cpu->xsave};
    trace(PTRACE_GETREGSET, cpu, NT_X86_XSTATE, &area);
    cpu->xsave_size = area.iov_len;

    bool avx512 = __builtin_cpu_supports("avx512f");
    cpu->vector_count = avx512 ? 32 : 16;
    cpu->vector_words = avx512 ? 8 : __builtin_cpu_supports("avx") ? 4 : 2;
    for (unsigned i = YMM_HIGH, size, offset, unused; i <= ZMM_16_UP; i++) {
        __cpuid_count(0xd, i, size, offset, unused, unused);
        component_offset[i] = size ? offset : 0;
    }
}

void real_cpu_stop(const RealCpu *cpu)
{
    kill(cpu->child, SIGKILL);
    waitpid(cpu->child, NULL, 0);
}

static void exchange(void *in_state, uint8_t *in_area, size_t size, bool to_area)
{
    memcpy(to_area ? in_area : in_state, to_area ? in_state : in_area, size);
}

static void exchange_vectors(RealCpu *cpu, CpuState *state, bool to_area)
{
    uint8_t *area = cpu->xsave;
    exchange(&state->mxcsr, area + MXCSR_AT, 4, to_area);
    for (size_t i = 0; i < 16; i++) {
        exchange(state->vectors[i], area + XMM_AT + 16 * i, 16, to_area);
        if (cpu->vector_words >= 4)
            exchange(state->vectors[i] + 2, area + component_offset[YMM_HIGH] + 16 * i, 16, to_area);
        if (cpu->vector_words == 8)
            exchange(state->vectors[i] + 4, area + component_offset[ZMM_HIGH] + 32 * i, 32, to_area);
    }
    if (cpu->vector_words == 8) {
        exchange(state->vectors[16], area + component_offset[ZMM_16_UP], 16 * sizeof *state->vectors, to_area);
        exchange(state->masks, area + component_offset[MASKS], sizeof state->masks, to_area);
    }
    area[PRESENT_AT] = 1 << SSE | (cpu->vector_words >= 4) << YMM_HIGH | (cpu->vector_words == 8 ? 7 << MASKS : 0);
}

int real_cpu_step(RealCpu *cpu, CpuState *state, bool repeats)
{
    struct iovec area = {cpu->xsave, cpu->xsave_size};
    exchange_vectors(cpu, state, true);
    memcpy(cpu->data, state->data, sizeof state->data);
    trace(PTRACE_SETREGSET, cpu, NT_X86_XSTATE, &area);
    trace(PTRACE_SETREGS, cpu, 0, &state->regs);

    /* A string instruction traps after each round. */
    unsigned long long start = state->regs.rip;
    do {
        int status;
        trace(PTRACE_SINGLESTEP, cpu, 0, NULL);
        waitpid(cpu->child, &status, 0);
        if (WSTOPSIG(status) != SIGTRAP)
            return WSTOPSIG(status);
        trace(PTRACE_GETREGS, cpu, 0, &state->regs);
    } while (repeats && state->regs.rip == start);

    trace(PTRACE_GETREGSET, cpu, NT_X86_XSTATE, &area);
    exchange_vectors(cpu, state, false);
    memcpy(state->data, cpu->data, sizeof state->data);
    return 0;
}
